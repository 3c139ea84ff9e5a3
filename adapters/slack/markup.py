"""Untrusted text in Slack's three notations, such that it can notify nobody.

`literal` is for fields that Slack shows as they are, `disarm` for its Markdown, and `escape` for its older mrkdwn.
"""

import re
from collections.abc import Callable, Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from adapters.markdown import Code, cut_code, language_and_body

BREAK = "\u200b"
"""A space of no width. It keeps Slack from seeing a token where an escape would show."""

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_LOSSLESS = MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("reference")
"""To it a line such as `[1]: refunds.md` is text, and not a definition that nobody sees."""
DEEPEST_MARK = 6
_MENTION = re.compile(
    r"<(?=[@#][A-Z]|!(?i:here|channel|everyone|group|subteam))|@(?=(?i:here|channel|everyone)\b)"
)
_ANGLE = re.compile(r"(\\\\)|\\?<(?=[!@#/A-Za-z])(?!https?://[^\s|<>]*>)")
_CODE_SPAN = re.compile(r"((?<![`\\])(?:``[^\n]{1,500}?``|`[^`\n]+`)(?!`))")
_HOST_DOT = r"\.(?=[a-z]{2,24}[/?][^\s<>`]|[\w-]{1,63}\.[a-z]{2})"
"""Slack links a bare host name too. One with a path, a query or a subdomain could carry words away."""
_URL = re.compile(
    rf"(?:\b[a-z]{{2,10}}://|\bwww\.|(?<![a-z0-9@.+-])[a-z0-9@+-]++{_HOST_DOT})[^\s<>`]*[^\s<>`.,;:!?)\]*_]",
    re.I,
)
_LINK = re.compile(r"\[([^\[\]\n]*)\]\(([^()\n]++)\)|<(https?://[^\s<>]*)>")
_ADDRESS = re.compile(rf":(?=//)|www(?=\.)|(?<=\w){_HOST_DOT}", re.I)
_LINK_SYNTAX = re.compile(r"\](?=[(:])|&(?=#|colon;|sol;|period;)|\\(?=[:/.])|<(?=\w+:)")
_MAY_LINK = re.compile(f"{_ADDRESS.pattern}|{_LINK_SYNTAX.pattern}", re.I)
_MARKUP = re.compile(r"[*_`\[\]\\&<>~#|\n]|^\s*(?:[-+]|\d+[.)])\s")
_MARKS = {"strong": "*", "em": "_", "s": "~"}


def literal(text: str) -> str:
    return _MENTION.sub(rf"\g<0>{BREAK}", text) if "<" in text or "@" in text else text


def escape(text: str) -> str:
    return literal(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def unlink(text: str) -> str:
    """For a top-level `text`, where Slack links any address that it sees."""
    return _ADDRESS.sub(rf"\g<0>{BREAK}", text)


def _outside_code(markdown: str, change: Callable[[str], str]) -> str:
    def prose(text: str) -> str:
        return "".join(part if odd % 2 else change(part) for odd, part in enumerate(_CODE_SPAN.split(text)))

    return "\n".join(part.source if isinstance(part, Code) else prose(part) for part in cut_code(markdown))


def disarm(markdown: str) -> str:
    """Markdown with no Slack token in it, and with links in place of images, which Slack would fetch.

    Code is safe too, so nothing rests on Slack finding code where we do.
    """

    def change(text: str) -> str:
        # A line such as `[1]: refunds.md` would vanish, as the definition of a link that may be in another message.
        text = re.sub(r"(?<!!)!+\[", "[", text).replace("]:", f"]{BREAK}:")
        return _ANGLE.sub(lambda m: m[1] or "&lt;", text)

    if any(sign in markdown for sign in ("<", "![", "]:")):
        markdown = _outside_code(markdown, change)
    if "![" in markdown and any(token.type == "image" for token in _inline_tokens(markdown)):
        markdown = markdown.replace("![", f"!{BREAK}[")
    return literal(markdown)


def _inline_tokens(markdown: str) -> Iterator[Token]:
    return (child for token in _PARSER.parse(markdown) for child in token.children or ())


def _has_links(markdown: str) -> bool:
    return any(
        token.type in ("link_open", "image") or (token.type == "text" and _ADDRESS.search(token.content))
        for token in _inline_tokens(markdown)
    )


def inert(markdown: str) -> str:
    """Markdown with its addresses written as code. An edit, unlike a post, cannot tell Slack not to unfurl."""

    def change(text: str) -> str:
        return _URL.sub(r"`\g<0>`", _LINK.sub(lambda m: m[3] or f"{m[1]} ({m[2]})", text))

    if not _MAY_LINK.search(markdown):
        return markdown
    markdown = disarm(_outside_code(markdown, change))
    # Stray backticks, references and entities can all keep a link alive.
    return _LINK_SYNTAX.sub(rf"\g<0>{BREAK}", unlink(markdown)) if _has_links(markdown) else markdown


def most_growth(markdown: str) -> int:
    """How many characters `disarm` and `inert` can add between them."""
    return 4 * (
        markdown.count("<") + markdown.count("@") + markdown.count("![") + len(_MAY_LINK.findall(markdown))
    )


def link(url: str, label: str) -> str:
    """In mrkdwn. `label` is escaped already."""
    if not url.startswith(("https://", "http://", "mailto:")):
        return label
    address = escape(url).replace("|", "%7C").replace(" ", "%20")
    return f"<{address}|{label}>" if label and label != address else f"<{address}>"


def mrkdwn(markdown: str) -> str:
    """Markdown in the older notation: for notifications, views, and messages whose blocks were refused."""
    if not _MARKUP.search(markdown):
        return escape(markdown)
    return literal(_joined(SyntaxTreeNode(_shallow(_LOSSLESS.parse(markdown))), "\n\n"))


def _shallow(tokens: list[Token]) -> list[Token]:
    """The parser nests emphasis without limit, and a tree is walked by recursion."""
    for token in tokens:
        token.children = token.children and _shallow(token.children)
    return [token for token in tokens if token.tag not in _MARKS or token.level < DEEPEST_MARK]


def _joined(node: SyntaxTreeNode, between: str = "") -> str:
    return between.join(map(_node, node.children))


def _node(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text":
            return escape(node.content)
        case "softbreak" | "hardbreak":
            return "\n"
        case "code_inline":
            return f"`{escape(node.content)}`"
        case "fence" | "code_block":
            return fence(language_and_body(node.info, node.content)[1])
        case "strong" | "em" | "s":
            return f"{_MARKS[node.type]}{_joined(node)}{_MARKS[node.type]}"
        case "heading":
            return f"*{_joined(node).strip('*')}*"
        case "link" | "image":
            return link(str(node.attrs.get("href") or node.attrs.get("src") or ""), _joined(node))
        case "blockquote":
            return "> " + _joined(node, "\n").replace("\n", "\n> ")
        case "bullet_list" | "ordered_list":
            return "\n".join(_item(node, number, item) for number, item in enumerate(node.children))
        case "hr":
            return "———"
    return _joined(node)


def _item(items: SyntaxTreeNode, number: int, item: SyntaxTreeNode) -> str:
    mark = "•" if items.type == "bullet_list" else f"{int(items.attrs.get('start', 1)) + number}."
    return f"{mark} " + _joined(item, "\n").replace("\n", "\n    ")


def fence(code: str) -> str:
    """A code block in mrkdwn, which has only the one fence."""
    return "```\n" + escape(code).replace("```", f"`{BREAK}`{BREAK}`") + "\n```"
