"""Decoding files: Unicode exactly, cp1252 as released versions read it, and other encodings by a guess."""

import json
import subprocess
import sys

import pytest
from dreamfold.memory.files import decode, decode_text

FACTS = "projects/shop/memory/project_facts.md"
WESTERN = ("Größe zählt.", "It’s “fine”…", "Mañana.", "Perché è così.", "It costs £5 or €6.", "Hyvää päivää")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_unicode_is_read_without_a_warning_and_written_back(encoding):
    data = "# Shop\r\n- Größe 数据\r\n".encode(encoding)
    decoded = decode_text(data)
    assert (decoded.text, decoded.warnings("a.md")) == ("# Shop\n- Größe 数据\n", [])
    assert decoded.encode(decoded.exact) == data


@pytest.mark.parametrize("text", WESTERN)
def test_short_cp1252_is_not_taken_for_another_encoding(text):
    data = f"- {text}".encode("cp1252")
    assert (decode(data), decode_text(data).text, decode_text(data).legacy) == (*[f"- {text}"] * 2, "cp1252")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Никогда не отправляйте изменения прямо в основную ветку.", "cp1251"),
        ("发布之前必须先运行全部的数据库迁移。", "gb18030"),
        ("デプロイの前に必ずテストを実行する。", "cp932"),
    ],
)
def test_another_legacy_encoding_is_guessed_and_named(text, encoding):
    decoded = decode_text(f"- text: {text}".encode(encoding))
    assert decoded.text == f"- text: {text}"
    assert decoded.warnings("a.yaml") == [f"a.yaml is not UTF-8, and was read in the encoding {encoding}"]


def test_utf8_does_not_import_the_detector():
    code = (
        "import sys; from dreamfold.memory.files import decode_text; decode_text('ü\\ufffd'.encode()); "
        "sys.exit('charset_normalizer' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_cp1252_curated_file_is_named_and_keeps_its_entries_beside_utf8_lines(machine):
    data = "# Shop\n\n- Mañana è così.\n".encode("cp1252")
    machine.write(FACTS, data)
    machine.remember("发布之前必须先运行迁移。")
    assert f"{FACTS} is not UTF-8, and was read in the encoding cp1252" in machine.run("dream").err
    assert machine.curated()[FACTS].startswith(data + "- 发布".encode())
    assert machine.dream()["run"] is None
    assert machine.texts() == ["Mañana è così.", "发布之前必须先运行迁移。"]


def test_wrap_up_and_check_read_and_name_a_legacy_encoding(machine, tmp_path):
    text, file = "Никогда не отправляйте изменения прямо в основную ветку.", tmp_path / "notes"
    file.write_bytes(f"- text: {text}\n".encode("cp1251"))
    assert "encoding cp1251" in machine.run("wrap-up", file, "--project", "shop").err
    assert machine.texts() == [text]
    checked = machine.run("check", "--file", file, "--json")
    assert "encoding cp1251" in checked.err and text in json.loads(checked.out)[0]["text"]
