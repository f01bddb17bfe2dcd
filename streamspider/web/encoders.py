"""The Encoding Standard's encoders, which browsers use for queries and forms.

Python's codecs differ from the standard in hundreds of characters, so each table is made by
inverting the standard's decoder.
"""

from functools import cache

from frostwork import encoding

_WRITTEN_AS_UTF_8 = {None, "UTF-8", "UTF-16LE", "UTF-16BE", "replacement"}
_LEAD_BYTES = {
    "GBK": range(0x81, 0xFF),
    "gb18030": range(0x81, 0xFF),
    "EUC-KR": range(0x81, 0xFF),
    "EUC-JP": [0x8E, *range(0xA1, 0xFF)],
    # The ranges left out of these two are read but never written.
    "Big5": range(0xA1, 0xFF),
    "Shift_JIS": [*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)],
}
_BIG5_WRITTEN_AS_LAST_OF_TWO_CODES = "\u2550\u255e\u2561\u256a\u5341\u5345"
_JIS_ROMAN = {"\u00a5": b"\\", "\u203e": b"~"}
_TO_ASCII, _TO_ROMAN, _TO_KANJI = b"\x1b(B", b"\x1b(J", b"\x1b$B"


def encode(text: str, charset: str, missing: bytes = b"&#%d;") -> bytes:
    """Encode text; a character that the charset lacks becomes `missing % code_point`.

    UTF-16 and unknown charsets are written as UTF-8, and lone surrogates as U+FFFD.
    """
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    name = encoding.resolve_label(charset)
    if name is None or name in _WRITTEN_AS_UTF_8:
        return text.encode()
    if name == "ISO-2022-JP":
        return _encode_iso_2022_jp(text, missing)
    table = _table(name)
    parts = []
    for character in text:
        code = table.get(character)
        if code is None and name == "gb18030" and character != "\ue5e5":
            code = character.encode("gb18030")
        parts.append(code or missing % ord(character))
    return b"".join(parts)


@cache
def _table(name: str) -> dict[str, bytes]:
    codes = [bytes([byte]) for byte in range(256)]
    codes += [
        bytes([lead, trail]) for lead in _LEAD_BYTES.get(name, ()) for trail in range(0x40, 0xFF)
    ]
    if name == "gb18030":
        codes.remove(b"\x80")
    table: dict[str, bytes] = {}
    for code in codes:
        character = encoding.decode(code, name)
        if len(character) != 1 or character == "\ufffd":
            continue
        if character not in table or (
            name == "Big5" and character in _BIG5_WRITTEN_AS_LAST_OF_TWO_CODES
        ):
            table[character] = code
    if name in ("Shift_JIS", "EUC-JP"):
        table |= {**_JIS_ROMAN, "\u2212": table["\uff0d"]}
    return table


def _encode_iso_2022_jp(text: str, missing: bytes) -> bytes:
    table = _table("EUC-JP")
    output = bytearray()
    state = _TO_ASCII
    for character in text:
        if character in "\x0e\x0f\x1b":
            character = "\ufffd"
        code = table.get(character)
        if code is None or code[0] == 0x8E:
            code, wanted = missing % ord(character), _TO_ASCII
        elif len(code) == 2:
            code, wanted = bytes(byte & 0x7F for byte in code), _TO_KANJI
        elif character in _JIS_ROMAN or (state == _TO_ROMAN and character not in "\\~"):
            wanted = _TO_ROMAN
        else:
            wanted = _TO_ASCII
        if wanted != state:
            output += wanted
            state = wanted
        output += code
    return bytes(output if state == _TO_ASCII else output + _TO_ASCII)
