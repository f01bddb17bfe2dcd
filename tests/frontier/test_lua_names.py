"""No name arrives in a Lua file unannounced. Redis would notice only on the line that uses it."""

import re
from pathlib import Path

import pytest

from streamspider.frontier import scripts

FOLDER = Path(scripts.__file__).parent / "lua"
SCRIPTS, LIBS = sorted(FOLDER.glob("*.lua")), sorted(FOLDER.glob("lib/*.lua"))
FORMAT = FOLDER / "lib" / "keys.lua"
LUA_LOCALS, MOST_LOCALS = 200, 64
BUILT_IN = """
    and break do else elseif end false for function if in local nil not or repeat return then true
    until while bit cmsgpack ipairs math pairs pcall redis string struct table tonumber type
    next unpack
"""


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def words(*texts):
    return set(re.findall(r"\w+", " ".join(texts)))


def code(path):
    """Without comments, with empty strings, and with no dot that does not lead to a field."""
    text = re.sub(r"'[^'\n]*'|--.*", lambda found: "''" * (found[0][0] == "'"), path.read_text())
    return re.sub(r"\.{2,}", " + ", text)


def header(path):
    return path.read_text().partition("--include")[0]


def includes(path):
    return words(*re.findall(r"^--include (.+)", path.read_text(), re.MULTILINE))


def fields(name, *paths):
    return words(*re.findall(rf"\b{name}\.(\w+)", "\n".join(map(code, paths))))


def free_names(path):
    """Those that the file uses, and declares nowhere."""
    text = code(path)
    declarations = (
        r"local (?:function )?([\w, ]+)",
        r"for ([\w, ]+?) (?:in|=)",
        r"function.*?\((.*?)\)",
    )
    declared = words(*(names for form in declarations for names in re.findall(form, text)))
    text = re.sub(r"[.:]\w+|(?<=[{,])\s*\w+ = ", " ", text)
    return set(re.findall(r"\b[A-Za-z_]\w*", text)) - declared - words(BUILT_IN)


@each(SCRIPTS)
def test_a_script_includes_just_what_it_uses(path):
    assert free_names(path) - {"args", "KEYS"} == includes(path)


@each(LIBS)
def test_a_lib_includes_just_what_it_uses(path):
    given = {"keys": {"KEYS"}, "memory": {"ARGV"}}.get(path.stem, set())
    assert free_names(path) - given == includes(path)


@each(LIBS)
def test_a_libs_functions_are_those_that_others_call(path):
    name = path.stem.title()
    used = fields(name, *(other for other in SCRIPTS + LIBS if other != path))
    functions = words(*re.findall(rf"^function {name}\.(\w+)", code(path), re.MULTILINE))
    # The cache gives its members to the libs that are made from it.
    text = code(FOLDER / "lib" / "store.lua") if "Store.cache(" in code(path) else code(path)
    assert functions <= used <= functions | words(*re.findall(r"[{,]\s*(\w+) = ", text))


@each(SCRIPTS)
def test_a_scripts_header_names_its_arguments_and_keys(path):
    assert fields("args", path) <= words(header(path).partition("-- Arguments")[2])
    keys = header(path).partition("-- Keys")[2].partition("-- Arguments")[0]
    assert "all of them" in keys or fields("Keys", path) - {"prefix"} <= words(keys)


@pytest.mark.parametrize(
    ("record", "variables"),
    [
        ("state", "state"),
        ("shape", "shape"),
        ("limits", "limits"),
        ("site", "(?:site|domain)"),
        ("origin", "origin"),
    ],
)
def test_the_format_lists_every_field_of_a_record(record, variables):
    [section] = re.findall(rf"^-- {record}\b.*\n((?:--  .*\n)+)", FORMAT.read_text(), re.MULTILINE)
    listed = words(*re.findall(r"^--   ((?:\w+\??, )*\w+)", section, re.MULTILINE))
    assert fields(variables, *SCRIPTS, *LIBS) <= listed


@each(SCRIPTS)
def test_a_script_stays_far_below_luas_limit_on_locals(client, path):
    spare = ", ".join(f"spare{n}" for n in range(LUA_LOCALS - MOST_LOCALS))
    before, main, after = scripts.script(path.stem).source.partition("function main()")
    assert main
    client.script_load(f"{before}{main} local {spare} {after}")
