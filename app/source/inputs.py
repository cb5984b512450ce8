"""The fields that a handler reads from a request, for frameworks that declare none."""

import re
from dataclasses import dataclass, field
from typing import Any

_Q = "[\"'`]"
_BODY = (
    r"(?:\w+\.)?(?:req|request|ctx)\??\.(?:body\b|json\b(?:\(\))?|get_json\([^)]*\)|data\b|valid\([^)]*\))"
    r"|json\.loads\([^()]*(?:\([^()]*\))?[^()]*\)|\bbody\b"
)
_BODY_READER = re.compile(
    r"(?m)(?:^(?=\w+ =)|\b(?:const|function|def)\s+)(\w+)\s*(?:=\s*(?:async\s*)?)?\([^()]*\)[^\n{]*?(?:=>|\{|:)"
    rf"\s*(?:try\s*[:{{]\s*)?(?:return\s+)?(?:await\s+)?(?:c\.)?(?:{_BODY})"
)
"""A helper that does nothing but hand back the body."""
_UNTYPED_BODY = re.compile(r"\b(\w+): *[dD]ict\b(?:\[[^]]*\])?(?! *= *Depends|\[)")
"""FastAPI hands the whole body to such a parameter."""
_FORM = r"(?:req|request)\.(?:form\b(?:\(\))?|POST\b|values\b|formData\(\)|parseBody\(\))|\bformData\b"
_QUERY = r"(?:req|request)\??\.(?:query_params\b|query\b(?:\(\))?|args\b|GET\b)|\bsearchParams\b"
_METADATA = r"""\b(?:\w+_)?(?:metadata|custom_data|customData)\b["']?\]?(?:,\s*\{\}|\)(?=\s*or\b))?"""
_DEFAULT = r"""(?:\s*(?:,|\?\?|\|\||or\b)\s*(?P<default>"[^"\n]+"|'[^'\n]+'|\d+))?"""
_GUARD = r"(?:\s*(?:or|\|\||\?\?)\s*\{\})?[\s)!]*?"
_METHODS = frozenset(
    [
        "get",
        "items",
        "keys",
        "values",
        "toString",
        "length",
        "json",
        "to_dict",
        "model_dump",
        "dict",
        "trim",
        "decode",
        "encode",
        "strip",
        "map",
        "forEach",
        "includes",
        "get_json",
        "body",
        "has",
        "getlist",
        "getAll",
        "pop",
        "entries",
        "then",
        "catch",
        "success",
        "error",
        "data",
        "copy",
        "update",
    ]
)
_HEADER = re.compile(rf"(?:headers?|META)(?:\.get)?[\[(]\s*{_Q}([\w-]+){_Q}|\b(?:req|ctx)\.get\(\s*{_Q}([\w-]+){_Q}")
_HEADER_PARAMETER = re.compile(r"(\w+)\s*:[^=,\n]*(?:=\s*|,\s*)Header\((?:[^)]*alias=[\"']([\w-]+))?")
_KEY_HEADER = re.compile(rf"APIKeyHeader\(\s*(?:name=)?{_Q}([\w-]+)")
_DECLARED = re.compile(
    r"\b(\w+)\s*(?::\s*(?:z|Joi|yup|v)\s*\.(?!infer|Zod)|=\s*(?:forms|serializers|fields)\.)\s*([^\n]*)"
)
_A_LONG_HELPER = 6000
_DECLARED_TYPES = {"number": "integer", "integer": "integer", "int": "integer", "bool": "boolean", "array": "array"}


@dataclass
class Inputs:
    """Each field maps to a JSON Schema of what little the source says about it."""

    body: dict[str, dict[str, Any]] = field(default_factory=dict)
    query: dict[str, dict[str, Any]] = field(default_factory=dict)
    headers: list[str] = field(default_factory=list)
    form: bool = False


def inputs(handler: str, reached: str) -> Inputs:
    """`reached` is the handler with the helpers and schemas that it names."""
    posted = _fields(handler, _FORM) or _fields(reached, _FORM)
    readers = "".join(rf"|\b{name}\([^()]*\)" for name in dict.fromkeys(_BODY_READER.findall(reached)))
    readers += "".join(rf"|(?<![\w.]){name}\b" for name in _UNTYPED_BODY.findall(handler.partition("):")[0]))
    body = _fields(handler, _BODY + readers) or _fields(reached, _BODY)
    if nested := re.search(r"\bbody\s*:\s*\{([^{}]*)\}[^{}]*\}\s*[,)=]", handler):
        body |= _entries(nested[1])
    body |= _passed_on(reached)
    if re.search(_BODY, reached):
        # A helper is handed the request and the names.
        named = re.findall(rf"\w\(\s*(?:req|request)((?:\s*,\s*{_Q}\w+{_Q})+)\s*\)", handler)
        body = {name: {} for name in re.findall(r"\w+", " ".join(each for each in named if each.count(",") > 1))} | body
    if re.search(r"[pP]arse\w*\(|[vV]alid", handler):
        declared = _declared(_classes_given_the_body(handler, reached) or reached)
        members = {
            field
            for name, schema in declared.items()
            if schema.get("type") == "array"
            for field in element_fields(name, reached)
        }
        body |= {name: schema for name, schema in declared.items() if name not in members and not name.isupper()}
    return Inputs(
        body=body | posted,
        query=_fields(handler, _QUERY),
        headers=headers_read(reached),
        form=bool(posted) or "request.POST" in handler,
    )


def headers_read(code: str) -> list[str]:
    names = [a or b for a, b in _HEADER.findall(code)]
    names += [alias or name for name, alias in _HEADER_PARAMETER.findall(code)]
    names += _KEY_HEADER.findall(code)
    return list(dict.fromkeys(name.lower().replace("_", "-").removeprefix("http-") for name in names))


def metadata_keys(code: str) -> dict[str, dict[str, Any]]:
    """The keys that the code reads from a provider object's metadata or custom data, each with any default."""
    return _fields(code, _METADATA)


def keys_given_to_a_checkout(code: str) -> list[str]:
    """The keys of the custom data with which the app's pages open Paddle's checkout, if they are all spelled out."""
    objects = re.findall(r"\bcustomData\s*:\s*\{([^{}]*)\}", code) if re.search(r"Checkout\??\.open\(", code) else []
    keys = (key for each in objects for key in re.findall(rf"(?:^|,)\s*{_Q}?(\w+){_Q}?\s*(?=[:,]|$)", each))
    return [] if any("..." in each for each in objects) else list(dict.fromkeys(keys))


def element_fields(name: str, code: str) -> list[str]:
    """The fields that the code reads from each element of the list `name`."""
    found: list[str] = []
    for variable in element_names(name, code):
        found += _entries(variable[1:-1]) if variable.startswith("{") else _fields(code, rf"(?<![\w.]){variable}\b")
    return list(dict.fromkeys(found))


def element_names(name: str, code: str) -> list[str]:
    """What the code's loops call an element of the list `name`, or the pattern that takes one apart."""
    field = rf"""(?:\.get\(["']{re.escape(name)}["'][^()\n]*\)|\[["']{re.escape(name)}["']\]|\.{re.escape(name)})"""
    held = re.findall(rf"(?m)\b(\w+) = [\w.()?]+{field}(?: (?:or|\|\||\?\?) \[\])?;?$", code) if name in code else []
    return [variable for each in dict.fromkeys([name, *held]) for variable in _loop_variables(each, code)]


def _loop_variables(name: str, code: str) -> list[str]:
    naming = "\n".join(re.findall(rf"(?m)^.*{re.escape(name)}.*(?:\n.*){{0,3}}", code)) if name in code else ""
    # A loop over what a function makes of it is no loop over it.
    naming = re.sub(rf"(?<!\w)(?!enumerate|sorted|reversed|list|values|entries|from)\w+\(\s*{name}\b", "(", naming)
    loops = (
        rf"for\s*\(?(?:const|let|var)?\s*(\w+|\{{[^}}]*\}})\s+(?:in|of)\s+[^\s;{{]*\b{name}\b",
        rf"\b{name}\b[\"'\])]*\??\.(?:map|forEach|every|some)\(\s*(?:async\s*)?\(?\s*(\w+|\{{[^}}]*\}})",
        rf"\b{name}\b[\"'\])]*\??\.reduce\(\s*\(\w+[^,]*,\s*(\w+|\{{[^}}]*\}})",
    )
    return [variable for loop in loops for variable in re.findall(loop, naming)]


def _fields(code: str, origin: str) -> dict[str, dict[str, Any]]:
    whole = rf"(?:{origin})(?![\w\[(]|[\s)!]*\??\.(?!catch|then|to_dict)\w|\)*\[)"
    aliases = re.findall(rf"\b(\w+)(?: *: *[\w<>\[\], |]+)?\s*=(?![=>])[^\n;=]*?{whole}", code)
    holder = "|".join([origin, *(rf"(?<![\w.]){name}\b(?:\.data\b)?" for name in dict.fromkeys(aliases))])
    found: dict[str, dict[str, Any]] = {}
    access = rf"(?:\??\.get\(\s*{_Q}(\w+){_Q}|(?:\?\.)?\[\s*{_Q}(\w+){_Q}\s*\]|\(\s*{_Q}(\w+){_Q}\)|\??\.(\w+)\b(?!\())"
    for read in re.finditer(rf"(?:{holder}){_GUARD}{access}{_DEFAULT}", code):
        name = read[1] or read[2] or read[3] or read[4]
        if read[4] in _METHODS and name != "items":
            continue
        is_argument = read["default"] and not read[1] and re.search(r",\s*[^,]*$", read[0])
        found.setdefault(name, {}).update({} if is_argument else _with_default(read["default"]))
    for helper, name in re.findall(rf"\b(\w+)\(\s*(?:{holder})\s*,\s*{_Q}([A-Za-z]\w*){_Q}\s*[,)]", code):
        if not re.search(r"(?i)hasattr|from|decode|^(str|bytes)$", helper):
            found.setdefault(name, {"type": "integer"} if re.search(r"(?i)number|float|int(eger)?$", helper) else {})
    for group in re.findall(rf"\{{([^{{}}]*)\}}(?:\s*:\s*[^=\n]+)?\s*=(?![=>])[^\n;]*?(?:{holder})", code):
        found |= _entries(group)
    if re.search(rf"(?:{holder}){_GUARD}(?:\.get\(|\??\.?\[)\w+[\])]|\w (?:not )?in (?:{holder})", code):
        # The names are checked in a loop.
        for group in re.findall(rf"[\[({{]((?:\s*{_Q}[a-z]\w+{_Q}\s*,)+\s*{_Q}[a-z]\w+{_Q}\s*,?)[\])}}]", code):
            found = {name: {} for name in re.findall(r"\w+", group)} | found
    return found


def _entries(pattern: str) -> dict[str, dict[str, Any]]:
    entries = (re.match(r"""\s*(\w+)[^=]*(?:=\s*("[^"]+"|'[^']+'|\d+))?""", entry) for entry in pattern.split(","))
    return {entry[1]: _with_default(entry[2]) for entry in entries if entry}


def _with_default(literal: str | None) -> dict[str, Any]:
    if not literal or literal == "0":
        return {"type": "integer"} if literal else {}
    return {"default": int(literal) if literal.isdigit() else literal[1:-1]}


def _passed_on(code: str) -> dict[str, dict[str, Any]]:
    """Fields that a helper reads from a body that it is handed whole."""
    found: dict[str, dict[str, Any]] = {}
    handed = rf"\b(\w++)\(\s*(\*\*|\{{\s*\.\.\.)?(?:await )?(?:{_BODY}|data|payload)\s*[,)}}]"
    for callee, spread in dict.fromkeys(re.findall(handed, code)):
        header = rf"\b{callee}\s*(?:=\s*(?:async\s*)?(?:function\s*)?)?\(\s*(?:self,\s*)?"
        for helper in re.finditer(rf"{header}([^()]*)\)[^\n(;]*(?::|\{{)\s*\n", code):
            parameters, own = helper[1], code[helper.end() : helper.end() + _A_LONG_HELPER]
            if spread == "**" or parameters.startswith("{"):
                found |= _entries(parameters.lstrip("{").partition("}")[0])
            elif first := re.match(r"\w+", parameters):
                found |= _fields(own, rf"(?<![\w.]){first[0]}\b") if first[0] not in ("req", "request") else {}
    return found


def _classes_given_the_body(handler: str, reached: str) -> str:
    """Django's forms and serializers, with each field on one line."""
    names = re.findall(r"(\w+)\((?:\w+, )?(?:data=)?request\.(?:data|POST)\b", handler)
    classes = (re.search(rf"(?m)^class {name}\(.*\n(?:(?:\s.*)?\n)*.*", reached) for name in names)
    return re.sub(r"([(,])\n {8}", r"\1", "\n".join(found[0] for found in classes if found))


def _declared(code: str) -> dict[str, dict[str, Any]]:
    """Fields of a validation library's schema: zod, Joi, yup, marshmallow, Django's forms."""
    found: dict[str, dict[str, Any]] = {}
    for start in re.finditer(r"\b\w+\s*[:=]", code):
        if not (declared := _DECLARED.match(code, start.start())):
            continue
        rule = re.split(r",\s*\w+\s*:", declared[2])[0]
        kind = re.sub(r"^coerce\.", "", rule).lower()
        schema: dict[str, Any] = next(({"type": t} for word, t in _DECLARED_TYPES.items() if kind.startswith(word)), {})
        if kind.startswith("uuid"):
            schema["format"] = "uuid"
        if choices := re.search(r"(?:enum|valid|oneOf)\(\[?([^)\]]*)", rule):
            schema["enum"] = re.findall(rf"{_Q}([^\"'`]+){_Q}", choices[1])
        if schema.get("type") == "integer":
            bounds = re.findall(r"\b(min|max)(?:_value=|\()(\d+)", rule)
            schema |= {f"{bound}imum": int(value) for bound, value in bounds}
        found[declared[1]] = schema | ({"optional": True} if re.search(r"optional\(|required=False", rule) else {})
    return found
