"""What a question finds."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import retrieval
from harnesses.tools.documents.index import Index
from harnesses.tools.documents.reading import read
from harnesses.tools.documents.records import records
from harnesses.tools.documents.terms import index_terms, language_of, question_terms
from tests.support import shared

LANGUAGES = {
    "en": ("The companies were reimbursing all of their travellers.", "Which company reimburses?"),
    "de": (
        "Die Reisekostenabrechnung für die Häuser ist bis zum Freitag fällig.",
        "Wann ist die Abrechnung?",
    ),
    "fr": ("Les employés ont droit à des congés et à la formation.", "Combien de conges par employe ?"),
    "es": ("Las devoluciones de los pedidos se pagan en una semana.", "¿Cuándo pagaron la devolución?"),
    "tr": ("İstanbul ve İzmir için bir çalışanların izinleri vardır.", "çalışan izni istanbul"),
    "ru": ("Сотрудники получают отпуска каждый год.", "Сколько отпусков у сотрудника?"),
    "el": ("Οι επιστροφές προϊόντων γίνονται δεκτές.", "επιστροφη προιοντος"),
    "ar": ("يَحْصُلُ الموظفون على الإجازات كل سنة.", "متى يحصل الموظف؟"),
    "hi": ("कर्मचारियों को हर साल छुट्टियाँ मिलती हैं।", "कर्मचारी को कितनी छुट्टी?"),
    "th": ("พนักงานมีวันหยุดพักร้อนปีละสิบวัน", "วันหยุดกี่วัน"),
    "vi": ("Nhân viên được nghỉ phép mười ngày.", "nghi phep bao nhiêu"),
    "zh": ("顾客可以在四十五天内退货。", "怎么退货？"),
    "ja": ("ﾊﾟｽﾜｰﾄﾞは毎月変更してください。", "パスワードはどこですか"),
    "ko": ("직원들은 매년 휴가를 받습니다.", "휴가는 언제인가요?"),
    "numbers": ("Code AX-2291 costs 12,500.", "12500"),
}


def view_of(files):
    writer = (index := Index()).writer()
    for name, text in files.items():
        writer.add(records(name, "", read(name, text.encode())))
    writer.commit()
    writer.close()
    return index.view()


@pytest.fixture(scope="module")
def mixed():
    return view_of({name: text for name, (text, _) in LANGUAGES.items()})


@pytest.mark.parametrize("language", LANGUAGES)
def test_other_forms_of_a_word_are_found_in_a_folder_of_many_languages(mixed, language):
    assert [hit.passage.title for hit in mixed.search(LANGUAGES[language][1], 1)] == [language]


@given(st.text(max_size=40) | st.text('"*:()[]{}^~+-\\/ ', max_size=20))
def test_a_question_is_only_ever_text(mixed, noise):
    assert "en" in [hit.passage.title for hit in mixed.search(f"{noise} NOT -travellers AND name:x", 20)]


@pytest.mark.parametrize("question", ["", "?!", "*", "What is the zebra?"])
def test_chance_letters_and_common_words_find_nothing(question):
    assert view_of({"a.md": "What is the use of algebra?"}).search(question, 5) == []


def test_a_misspelt_word_a_heading_and_a_file_name_are_found():
    view = view_of({"hr/parental-leave.md": "Twelve weeks.", "b.md": "# Reimbursement\n\nSend receipts."})
    assert [hit.passage.title for hit in view.search("parental leave", 5)] == ["hr/parental-leave.md"]
    assert [hit.passage.title for hit in view.search("reimbursment", 5)] == ["b.md"]


@pytest.mark.parametrize(("language", "first", "five"), [("en", 92.9, 98.8), ("zh", 92.2, 99.1)])
async def test_xquad_is_answered_at_least_as_well_as_by_a_tuned_bm25(language, first, five):
    scores = await retrieval.measure(shared(f"data/xquad/xquad.{language}.json"))
    assert scores["first_percent"] >= first and scores["first_five_percent"] >= five


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Çalışanların yıllık izni yirmi gündür.", "turkish"),
        ("Angajații primesc concediu de odihnă.", "romanian"),
        ("Nhân viên có mười ngày nghỉ do công ty trả, là ai cũng được.", "english"),
        ("Die Rückgabe dauert fünf Tage.", "german"),
        ("El envío tarda cinco días por pedido.", "spanish"),
        ("Le colis arrive dans cinq jours.", "french"),
        ("Пароль Microsoft Teams меняется раз в год.", "russian"),
        ("Plan A, B, C, D or E", "english"),
    ],
)
def test_one_short_sentence_tells_its_language(text, language):
    assert language_of(text) == language


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("٢٠١٥ २०१५ ๒๕๕๘ １２", "2015 2015 2558 12"),
        ("1,250,000人", "1250000人"),
        ("școlile țării", "şcolile ţării"),
        ("ЁЛКИ", "елки"),
        ("IŞIK İZMİR", "ışık izmir"),
        ("ΆΝΘΡΩΠΟΣ", "ανθρωπος"),
        ("إجازة أحمد", "اجازه احمد"),
        ("ज़मीन पाँच", "जमीन पांच"),
        ("STRASSE Re\u0301sume\u0301", "Straße résumé"),
    ],
)
def test_two_ways_to_write_a_word_have_the_same_letters(one, other):
    assert index_terms(one, "english")[1:] == index_terms(other, "english")[1:]


@pytest.mark.parametrize(
    "question",
    [
        *("Ποιος πληρώνει;", "Câți angajați?", "لماذا سافر؟", "Wie viele Tage?", "किसने लिखा?"),
        *("Toplantı nerede?", "Каков срок?", "Họp đâu?"),
    ],
)
def test_a_questions_own_words_are_not_searched_for(question):
    assert len(question_terms(question, ["english"]).stems) == 1


def test_a_word_that_is_common_only_in_another_language_still_counts():
    files = {"a.md": "The cold store.", "b.md": "The cold war ended.", "de.md": LANGUAGES["de"][0]}
    assert view_of(files).search("cold war", 1)[0].passage.title == "b.md"
