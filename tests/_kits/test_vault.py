"""The user's own notes: what is read, and that no name from the map gets out."""

import json
import random
import unicodedata

import pytest
from chat_server import prompt_of

from conftest import ROOT
from harness import Notes, Options, UsageError
from harness._kits.notes import anonymizer
from harness._kits.notes.anonymize import Anonymizer

NAMES = {
    "Hélène": "P1",
    "Hélène Dupont": "P2",
    "Dupont-Weiß": "P3",
    "Marc": "P4",
    "O'Neil": "P5",
    "Acme": "C1",
    "Zeta Inc.": "C2",
    "김민수": "P6",
    "R&D (Lyon)": "T1",
    "06 12 34 56 78": "N1",
}


@pytest.fixture
def options(tmp_path):
    (tmp_path / "vault").mkdir()
    (tmp_path / "map.json").write_text(json.dumps(NAMES))
    return Options(flags={"vault": tmp_path / "vault", "anonymization_map": tmp_path / "map.json"})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Hélène Dupont met Hélène.", "P2 met P1."),
        ("HÉLÈNE DUPONT, helene dupont", "P2, P2"),
        (unicodedata.normalize("NFD", "Hélène à Noël"), unicodedata.normalize("NFD", "P1 à Noël")),
        ("2026_helene-dupont_call.md HeleneDupont helene.dupont", "2026_P2_call.md P2 P2"),
        ("Hélène\nDupont, Hélène\u00a0Dupont, **Hélène** Dupont, Helene%20Dupont", "P2, P2, **P2, P2"),
        ("Hélène Dupont-WEISS", "P2 P3"),
        ("Marc's March démarche, callMarc2, [[Marc]]", "P4's March démarche, callP42, [[P4]]"),
        ("O’Neil, ONeil", "P5, P5"),
        ("bob@acmecorp.com #acmedeal ACMECorp Ac\u200bme", "bob@C1corp.com #C1deal C1Corp C1"),
        ("Zeta Inc. pays", "C2 pays"),
        ("김민수는 " + unicodedata.normalize("NFD", "김민수"), "P6는 P6"),
        ("R&D (Lyon): 06.12.34.56.78", "T1: N1"),
    ],
)
def test_names_are_replaced_however_they_are_written(text, wanted):
    anonymize = Anonymizer(NAMES)
    assert anonymize(text) == wanted
    assert anonymize(wanted) == wanted


def test_a_replacement_is_plain_text_and_is_not_replaced_again():
    anonymize = Anonymizer({"Ann": "Bob", "Bob": r"\1 Cy"})
    assert anonymize("Ann and Bob") == r"Bob and \1 Cy"
    prompt = Notes(anonymize("Ann called."), anonymize).prompt("Who is Ann?")
    assert anonymize(prompt) == "Bob called.\n\nWho is Bob?"


def test_any_spelling_goes_and_the_rest_stays():
    chance, anonymize = random.Random(5), Anonymizer(NAMES)
    for _ in range(300):
        name, stand_in = chance.choice([pair for pair in NAMES.items() if "." not in pair[0]])
        cased = "".join(chance.choice([letter.lower(), letter.upper()]) for letter in name)
        typed = unicodedata.normalize(
            chance.choice(["NFC", "NFD"]), cased.replace(" ", chance.choice(" _-.\n"))
        )
        before, after = (chance.choice(["ﬁn", "straße", "e\u0301", "İ", "😀", "x"]) for _ in range(2))
        assert anonymize(f"{before} {typed}/{after}") == f"{before} {stand_in}/{after}"


def test_notes_are_read_in_order_and_hidden_ones_are_left(options):
    files = {"b/Acme.TXT": "\ufeffMarc\r\nleft", "a.md": "first", "empty.md": " ", "photo.png": "no"}
    for name, text in (files | {".obsidian/x.md": "no", "b/.draft.md": "no"}).items():
        (options.vault / name).parent.mkdir(exist_ok=True)
        (options.vault / name).write_bytes(text.encode())
    assert Notes.from_vault(options).text == "## a.md\nfirst\n\n## b/C1.TXT\nP4\nleft"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists no name.*--no-anonymize"),
        ('{"format": 1, "_comment": "x"}', "lists no name"),
        ('{"Acme": "A",}', "line 1: not JSON"),
        ('["Acme"]', "not a map"),
        ('{"Acme": null}', "name 1: the replacement is not text"),
        ('{"Acme": "A", " ": "B"}', "name 2: the name is empty"),
        ('{"Acme": "ACME"}', "replaced by itself"),
        ('{"Acme": "A", "Acme": "B"}', "name 2: listed earlier"),
        ('{"format": 2, "Acme": "A"}', "format 2"),
    ],
)
def test_a_bad_map_is_refused_without_quoting_it(options, text, cause):
    options.anonymization_map.write_text(text)
    with pytest.raises(UsageError, match=cause) as refusal:
        anonymizer(options)
    assert "Acme" not in str(refusal.value).replace(str(options.anonymization_map), "")


def test_the_example_and_a_grouped_map_load(options):
    example = ROOT / "fixtures" / "anonymization_map.example.json"
    options.anonymization_map.write_bytes(example.read_bytes())
    assert anonymizer(options)("Example Widgets Ltd, format") == "Company B, format"
    options.anonymization_map.write_text('{"people": {"Marc": "P"}, "firms": {"Acme": "C"}}')
    assert anonymizer(options)("Marc of Acme") == "P of C"


def test_errors_about_the_vault_hold_no_real_name(options):
    with pytest.raises(UsageError, match=r"no \.md or \.txt file"):
        Notes.from_vault(options)
    (options.vault / "helene_dupont.md").write_bytes(b"caf\xe9")
    with pytest.raises(UsageError, match=r"P2\.md: not UTF-8") as refusal:
        Notes.from_vault(options)
    assert refusal.value.__context__ is None
    with pytest.raises(UsageError, match="C1: "):
        Notes.from_vault(Options(flags={**options.flags, "vault": options.vault / "Acme"}))


def test_a_huge_vault_is_refused_before_it_is_read(options):
    with (options.vault / "big.md").open("wb") as file:
        file.truncate(33 * 2**20)
    with pytest.raises(UsageError, match="over 32 MB"):
        Notes.from_vault(options)


OWN_EVAL = """
    from harness import Notes, ask

    @ask(Notes.scenario("renewal_acme", "When does Hélène Dupont renew?"), suite="long_context")
    def test_date(reply):
        assert reply.mentions("June")
"""
ARGUMENTS = ("evals/long_context/test_long_context.py", "evals/test_own.py", "--vault=notes", "--lengths=1k")


@pytest.fixture
def with_vault(project):
    project.use_bundled().write("evals/test_own.py", OWN_EVAL)
    project.write("notes/acme/helene_dupont.md", "HÉLÈNE DUPONT of Acme renews in June, says Lorcan.")
    return project


def test_no_real_name_is_sent_recorded_or_reported(with_vault, server):
    with_vault.write("fixtures/anonymization_map.json", json.dumps(NAMES | {"Lorcan": "P7"}))
    server.reply = "June"
    run = with_vault.live(server, *ARGUMENTS)
    prompts = [prompt_of(body) for body in server.requests]
    assert len(prompts) == 7
    assert "## C1/P2.md\nP2 of C1 renews in June, says P7.\n\nWhen does P2 renew?" in prompts
    assert all("P2 of C1 renews in June" in prompt for prompt in prompts)
    assert "fictional notes fill the rest" in " ".join(run.stdout.str().split())
    assert {r["case"]: r["outcome"] for r in with_vault.results()}["renewal_C1"] == "met"
    kept = [p for folder in ("reports", "fixtures/recordings") for p in (with_vault.path / folder).rglob("*")]
    texts = [path.read_bytes().decode(errors="replace") for path in kept if path.is_file()]
    for text in [*prompts, *texts, run.stdout.str()]:
        assert not [name for name in ("dupont", "hélène", "acme", "lorcan") if name in text.lower()]


def test_a_vault_needs_a_map_or_the_flag(with_vault, server):
    refused = with_vault.live(server, *ARGUMENTS)
    assert (refused.ret, server.requests) == (4, [])
    assert "--no-anonymize" in refused.stdout.str() + refused.stderr.str()
    with_vault.live(server, *ARGUMENTS, "--no-anonymize")
    assert all("HÉLÈNE DUPONT" in prompt_of(body) for body in server.requests)
    assert [prompt_of(body).count("Lorcan") for body in server.requests] == [1] * 7


def test_a_scenario_about_the_vault_waits_for_one():
    options = Options(flags={"vault": None})
    assert Notes.scenario("x", "When?")(options) == []
    assert "--vault" in options.notes[0]
    assert anonymizer(options)("Acme") == "Acme"


def test_a_map_that_replaces_nothing_is_pointed_out(options):
    (options.vault / "note.md").write_text("Nadia called.")
    options.anonymization_map.write_text('{"Client A": "Nadia"}')
    with pytest.raises(UsageError, match="put the real name first"):
        Notes.from_vault(options)
    options.anonymization_map.write_text('{"Nadya": "Client A"}')
    Notes.from_vault(options)
    assert "none of its names is in the notes" in options.notes[0]
