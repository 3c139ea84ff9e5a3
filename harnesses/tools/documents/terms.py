"""What a text is found by, in any language.

Words are matched twice: by their stems, and by runs of four letters. The runs find compounds, misspellings
and the forms of a language that has no stemmer, and reward words that stand side by side. Scripts that are
written without spaces are cut into overlapping pieces in place of words.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

RUN = 4
MAX_WORD = 60
MAX_QUESTION = 2000
_SAMPLE = 3000

_CJK = "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer
_CJK_RUN = re.compile(f"[{_CJK}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# What writers may leave out: Hebrew and Arabic vowel points, the tatweel, stress marks and joiners.
_OPTIONAL = re.compile("[\u0301\u0307\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0652\xad\u200c\u200d]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_WORDS = TextAnalyzerBuilder(Tokenizer.regex(r"[\p{L}\p{M}\p{N}]+")).build()

_BY_SCRIPT = {
    "russian": re.compile("[\u0400-\u04ff]"),
    "greek": re.compile("[\u0370-\u03ff]"),
    "arabic": re.compile("[\u0620-\u06ff]"),
    "tamil": re.compile("[\u0b80-\u0bff]"),
}
# Tantivy has no list for some of the languages that it stems, and its English one lacks a question's words.
_COMMON = {
    "english": "a about am an and any are as at be been but by can could did do does for from had has have how "
    "i if in into is it its me my of on or our please s should that the their them there these they this to "
    "he her him his out she so some than then those up "
    "was we were what when where which who whom whose why will with would you your",
    "romanian": "și şi în de la cu pe un o care ce din este sunt a al fost pentru să se nu mai cine când unde cum",
    "turkish": "ve bir bu da de için ile olarak olan daha çok en gibi ne mi mı kim nasıl hangi kaç nedir veya",
    "greek": "ο η το οι τα του τησ των τον την και σε στο στη στην με για από που να είναι τι ποιοσ ποια ποιο",
    "arabic": "في من على إلى عن أن ما ماذا هو هي التي الذي كان كم متى أين كيف هل مع هذا هذه",
    "tamil": "",
}
# A question's own words are rare in documents, so they would count for much and find the wrong passage.
_ASKING = re.compile(
    "为什么|為什麼|什么|什麼|哪[个個些里裡一]?|谁|誰|多少|如何|怎[么麼样樣]|吗|嗎|[でま]すか|どこ|なぜ|いくら"
    "|อะไร|ที่ไหน|เมื่อไหร่|ใคร|อย่างไร|เท่าไหร่"
    r"|(?<![^\s¿])(?:cuál(?:es)?|cuándo|cuánt[oa]s?|dónde|cómo|quién(?:es)?|quel(?:le)?s?|combien|pourquoi|quand"
    "|wer|wann|warum|welche[mnrs]?|quant[oaie]s?|сколько|как(?:ой|ая|ое|ие)|почему|क्या|कौन|कब|कहाँ|कैसे|कितन[ाेी]|किस"
    r"|gì|nào|bao nhiêu|무엇\w*|어디\w*|언제\w*|누구\w*|어떻게)(?![^\s?])"
)
_LATIN = (
    *("english", "german", "french", "spanish", "portuguese", "italian", "dutch", "swedish", "danish"),
    *("norwegian", "finnish", "hungarian", "romanian", "turkish"),
)


def weight(text: str) -> int:
    """A length that means as much in any script: a Chinese character says about three letters' worth."""
    return len(text) if text.isascii() else len(text) + 2 * sum(map(len, _CJK_RUN.findall(text)))


def _fold(text: str) -> str:
    folded = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
    return _THOUSANDS.sub("", _OPTIONAL.sub("", folded))


def _words(folded: str) -> list[str]:
    spaced = folded if folded.isascii() else _UNSPACED_RUN.sub(r" \g<0> ", _CJK_RUN.sub(" ", folded))
    return _WORDS.analyze(spaced)


@cache
def _stemmer(language: str) -> TextAnalyzer:
    words = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.remove_long(MAX_WORD))
    return words.filter(Filter.stemmer(language)).filter(Filter.ascii_fold()).build()


@cache
def _sieve(language: str) -> TextAnalyzer:
    """Drops a language's commonest words."""
    common = _COMMON.get(language)
    stop = Filter.stopword(language) if common is None else Filter.custom_stopword(common.split())
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(stop).build()


def language_of(text: str) -> str:
    """The stemmer that suits a text: by its script, else by whose common words it holds most of."""
    text = _fold(text[:_SAMPLE])
    if not text.isascii():
        for language, letters in _BY_SCRIPT.items():
            if len(letters.findall(text)) > len(text) / 4:
                return language
    votes = Counter(language for word in set(_words(text)[:200]) for language in _common_in(word))
    best = max(_LATIN, key=votes.__getitem__)
    return best if votes[best] > 1 else _LATIN[0]


@lru_cache(50_000)
def _common_in(word: str) -> tuple[str, ...]:
    return tuple(language for language in _LATIN if len(word) < 7 and not _sieve(language).analyze(word))


def _pieces(run: str, sizes: Iterable[int]) -> list[str]:
    return [run[start : start + size] for size in sizes for start in range(len(run) - size + 1)]


def _stems(folded: str, words: list[str], languages: Iterable[str]) -> list[str]:
    spaced = " ".join(words)
    stems = [stem for language in languages for stem in _stemmer(language).analyze(spaced)]
    if not folded.isascii():
        stems += [piece for run in _CJK_RUN.findall(folded) for piece in _pieces(run, (1, 2))]
        stems += [piece for run in _UNSPACED_RUN.findall(folded) for piece in _pieces(run, (2, 3))]
    return stems


def index_terms(text: str, language: str) -> tuple[str, str]:
    """The stems, between spaces, and the line of words that the index cuts into runs."""
    words = _words(folded := _fold(text))
    return " ".join(_stems(folded, words, [language])), f" {' '.join(words)} "


def question_terms(question: str, languages: Collection[str]) -> tuple[list[str], list[str]]:
    """The stems and runs to look for. A question is too short to tell its language, so try each one held."""
    folded = _fold(question[:MAX_QUESTION])
    if any(map(str.isalnum, asked := _ASKING.sub(" ", folded))):
        folded = asked
    words = _words(folded)
    spaced = " ".join(words)
    telling = min((_sieve(language).analyze(spaced) for language in languages), key=len, default=words)
    telling = telling or words
    runs = _pieces(f" {' '.join(telling)} ", [RUN])
    return list(dict.fromkeys(_stems(folded, telling, languages))), list(dict.fromkeys(runs))


def overlap(question: str, text: str) -> float:
    """The share of a question's telling words that a text holds. Unlike a score, it needs no index."""
    language = language_of(text)
    asked = question_terms(question, [language])[0]
    return len(set(asked).intersection(index_terms(text, language)[0].split())) / max(1, len(asked))
