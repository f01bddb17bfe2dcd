"""The index's mapping, and a message as a document that it cannot refuse.

Nothing is mapped dynamically, so no page can add a field or fix its type. What is not mapped is
still kept in `_source`.
"""

from typing import Any

from streamspider.outputs.revisions import Revision, searchable_text

_KEYWORD = {"type": "keyword", "ignore_above": 8191}  # at 4 bytes each, what a term may hold
_NUMBER = {"type": "integer", "ignore_malformed": True}
_DATE = {"type": "date", "format": "strict_date_optional_time", "ignore_malformed": True}
# A phrase is analysed as the text was, or the positions of its words would not agree.
_TEXT = {
    "type": "text",
    "analyzer": "page",
    "search_analyzer": "page_query",
    "search_quote_analyzer": "page",
}
_KEYWORDS = ("id", "url", "event", "crawl", "digest", "charset", "content_type", "language")
_MAPPING: dict[str, Any] = {
    "dynamic": False,
    "properties": {
        **dict.fromkeys((*_KEYWORDS, "canonical", "duplicate_of", "found_on"), _KEYWORD),
        "time": {"type": "date", "format": "epoch_millis||strict_date_optional_time"},
        "status": _NUMBER,
        "depth": _NUMBER,
        "relevance": {"type": "float", "ignore_malformed": True},
        "title": _TEXT,
        "text": _TEXT,
        "metadata": {
            "dynamic": False,
            "properties": {
                "description": _TEXT,
                "author": _KEYWORD,
                "published": _DATE,
                "modified": _DATE,
            },
        },
        "fields": {"dynamic": False, "properties": {}},
        "other": {"type": "object", "enabled": False},
    },
}


def _analyzer(pairs: str) -> dict[str, Any]:
    filters = ["cjk_width", "lowercase", pairs, "asciifolding", "porter_stem"]
    return {"tokenizer": "standard", "filter": filters}


# Chinese is indexed as single characters and as pairs, which needs no dictionary and no plugin.
# A query uses the pairs, unless it is one character.
PAGES = {
    "settings": {
        # The version of a deletion must outlast any write that has passed the tombstones.
        "gc_deletes": "10m",
        "analysis": {
            "filter": {"singles_and_pairs": {"type": "cjk_bigram", "output_unigrams": True}},
            "analyzer": {
                "page": _analyzer("singles_and_pairs"),
                "page_query": _analyzer("cjk_bigram"),
            },
        },
    },
    "mappings": _MAPPING,
}
TOMBSTONES = {
    "settings": {"hidden": True, "number_of_shards": 1, "auto_expand_replicas": "0-1"},
    "mappings": {
        "dynamic": False,
        "properties": {
            **dict.fromkeys(("url", "event", "reason"), _KEYWORD),
            "time": _MAPPING["properties"]["time"],
        },
    },
}
_TYPES = {
    **dict.fromkeys(("keyword", "text"), (str,)),
    **dict.fromkeys(("integer", "float"), (int, float)),
    "date": (str, int),
}


def document_of(revision: Revision) -> dict[str, Any]:
    """The message, with whatever the mapping would refuse moved under `other`."""
    document: dict[str, Any] = {}
    other = {}
    for key, value in revision.message.items():
        is_reserved = key.startswith("_") or key == "other"
        if is_reserved or not _fits({key: value}, _MAPPING):
            other[key] = value
        else:
            document[key] = value
    if document.get("time", revision.time) != revision.time:
        other["time"] = document["time"]
    document |= {"time": revision.time, "text": searchable_text(revision.message)}
    return document | ({"other": other} if other else {})


def _fits(value: object, mapping: dict[str, Any]) -> bool:
    if value is None:
        return True
    if (known := mapping.get("properties")) is None:
        return type(value) in _TYPES[mapping["type"]]
    return isinstance(value, dict) and all(
        _fits(inner, known[key]) if key in known else _is_free(key, known)
        for key, inner in value.items()
    )


def _is_free(key: str, known: dict[str, Any]) -> bool:
    """The server reads a key with dots as a path, even where it maps nothing."""
    steps = key.split(".")
    return steps[0] not in known and all(step.strip() for step in steps)
