import bz2
import gzip
import lzma
import random
import unicodedata
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import fold_tag
from tagnet_spark.ingest import kinds, parts, values
from tagnet_spark.ingest.check import check_input, check_whole, find_layouts
from tagnet_spark.ingest.files import describe_files
from tagnet_spark.ingest.records import MAX_LINE_BYTES
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.ingest.tally import Tally, judge

CASES = Path(__file__).parent / "cases"
ROW = b"42|ann|2004-11-04 02:25:05.373798+00|ecoli\n"
LINKOUT = b"48|PMID  |11497662|||\n"
TAGS = ["a|b", '"quoted', "back\\", " Padded ", "CAFE\u0301", "café", "", "NA", "Straße", "a\rb"]


def random_dump(rows, seed=0):
    rng = random.Random(seed)
    return "".join(
        f"{rng.randrange(500):03}|{rng.getrandbits(24):032x}|2009-04-{rng.randint(1, 30):02} "
        f"10:20:30{rng.choice(['', '.5', '.123456', '.123456789'])}"
        f"{rng.choice(['+00', '+01', '-05:30'])}|{rng.choice(TAGS)}\n"
        for _ in range(rows)
    ).encode()


def oracle(dump):
    fields = (line.split("|", 3) for line in dump.decode().split("\n") if line)
    return [
        (
            user,
            doc,
            unicodedata.normalize("NFC", tag).casefold().strip(),
            datetime.fromisoformat(at),
        )
        for doc, user, at, tag in fields
    ]


def read_in_parts(path, count, **settings):
    kind = kinds.posts(InputSettings(**settings))
    (layout,) = find_layouts(path, kind)
    cuts = parts.cut(layout.file, count if layout.splittable else 1)
    tallies = [Tally(path, part.start) for part in cuts]
    pairs = zip(tallies, cuts, strict=True)
    tables = [table for tally, part in pairs for table in tally.tables(layout.read(part), kind)]
    trim = judge(tallies, kind, path).trim
    return [tuple(row.values()) for table in tables for row in trim(table).to_pylist()]


def many_streams(data):
    pieces = [b"", *(data[at : at + 30_001] for at in range(0, len(data), 30_001))]
    return b"".join(map(bz2.compress, pieces))


PACKERS = {
    "plain": bytes,
    "bz2": lambda data: bz2.compress(data, 1),
    "bz2 streams": many_streams,
    "gz": gzip.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("count", [1, 2, 23])
def test_rows_equal_the_oracle_however_the_file_is_cut(save, monkeypatch, packer, count):
    monkeypatch.setattr(parts, "PIECE_BYTES", 50_000)
    dump = random_dump(8000)
    assert read_in_parts(save(PACKERS[packer](dump)), count) == oracle(dump)


@pytest.mark.parametrize("piece_bytes", [1, 7, 100])
def test_a_cut_at_every_byte_loses_and_repeats_nothing(save, monkeypatch, piece_bytes):
    monkeypatch.setattr(parts, "PIECE_BYTES", piece_bytes)
    dump = random_dump(4) + b"\n" + random_dump(3, seed=1).rstrip(b"\n")
    assert read_in_parts(save(dump), len(dump)) == oracle(dump)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\n \n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: unicodedata.normalize("NFD", text).encode(),
    ],
)
def test_a_dump_saved_by_an_editor_reads_the_same(read, resave):
    text = "1|zoé|2004-11-04 02:25:05+01|É\n" * 2
    assert read(resave(text)) == [("zoé", "1", "é", datetime(2004, 11, 4, 1, 25, 5, 0, UTC))] * 2


@pytest.mark.parametrize("packer", ["plain", "bz2"])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"7|ann|ecoli", "has 4 fields, and this row has 3"),
        (b"7|ann|2004-13-45 02:25:05+00|x", "is not a time"),
        (b"7||2004-11-04 02:25:05+00|x", "the user is empty"),
        (b"7|ann|2004-11-04 02:25:05+00|caf\xe9", "0xe9 is not valid UTF-8.*--encoding"),
        (b"7|ann|2004-11-04 02:25:05+00|" + b"x" * MAX_LINE_BYTES, "longer than the limit"),
    ],
    ids=["fields", "time", "user", "bytes", "length"],
)
def test_the_first_bad_row_is_named_however_the_file_is_cut(save, monkeypatch, packer, bad, cause):
    monkeypatch.setattr(parts, "PIECE_BYTES", 50_000)
    path = save(PACKERS[packer](ROW * 3000 + b"\n" + bad + b"\n" + ROW * 3000 + b"later\n"))
    messages = set()
    for count in (1, 2, 9):
        with pytest.raises(InputError, match=f"input, line 3002: .*{cause}") as refusal:
            read_in_parts(path, count)
        messages.add(str(refusal.value))
    assert len(messages) == 1


def test_an_endless_line_is_refused_without_being_held(save):
    path = save(gzip.compress(ROW + b"x" * 30 * MAX_LINE_BYTES, 1))
    (file,) = describe_files(path)
    pieces = parts.read_pieces(parts.Part(file, 0, file.size), None)
    assert sum(map(len, pieces)) <= MAX_LINE_BYTES + parts.PIECE_BYTES + len(ROW)
    with pytest.raises(InputError, match="line 2: the line is longer"):
        read_in_parts(path, 1, max_malformed=0.9)


def test_whole_pieces_without_a_sound_row(read, monkeypatch):
    monkeypatch.setattr(parts, "PIECE_BYTES", 64)
    junk = b"junk\n" * 50
    assert read(junk + ROW + junk + ROW + junk, max_malformed=0.99) == oracle(ROW * 2)


def test_malformed_rows_are_tolerated_up_to_the_share(read):
    dump = b"junk\n" + ROW * 8 + b"7|ann|never|x\n"
    assert len(read(dump, max_malformed=0.2)) == 8
    with pytest.raises(InputError, match=r"2 of 10 rows are malformed.*line 1:"):
        read(dump, max_malformed=0.19)


@pytest.mark.parametrize("packer", ["bz2", "bz2 streams", "gz", "zst", "xz"])
def test_a_cut_off_archive_is_refused(read, packer):
    packed = PACKERS[packer](random_dump(5000))
    for size in (8, len(packed) // 2, len(packed) - 1):
        with pytest.raises(InputError, match=r"input.*(cut off|Truncated|ended before)"):
            read(packed[:size])


def test_damage_anywhere_in_a_bzip2_file_is_refused(save):
    first, second = bz2.compress(ROW * 9000, 1), bz2.compress(ROW * 5000, 1)
    packed = first + second
    marks = range(len(first) + 4, len(first) + 10)  # a lost mark must not hide its block
    for at in [*marks, *range(12, len(first) - 6, 23), len(first) + 30]:
        damaged = packed[:at] + bytes([packed[at] ^ 0xFF]) + packed[at + 1 :]
        for count in (1, 5):
            with pytest.raises(InputError, match="cannot be read"):
                read_in_parts(save(damaged), count)


def test_inputs_are_checked_before_spark(save, tmp_path):
    def check(posts, linkouts):
        check_input(posts, kinds.posts(InputSettings()))
        check_input(linkouts, kinds.linkouts(InputSettings()))

    posts, linkouts = save(ROW, "posts"), save(LINKOUT, "linkouts")
    check(posts, linkouts)
    for files, cause in [
        ((linkouts, posts), "linkouts, line 1: .*swapped"),
        ((posts, posts), "posts, line 1: .*swapped"),
        ((posts, str(tmp_path / "gone")), "gone: no such file"),
        ((save(b"", "empty"), None), "empty: the file is empty"),
        ((save(bz2.compress(b""), "hollow"), None), "hollow: the file is empty"),
        ((save(b"PK\x03\x04rest", "book.xlsx"), None), "workbook"),
    ]:
        with pytest.raises(InputError, match=cause):
            check(*files)


def test_a_plain_dump_cut_in_mid_line_is_detected(save):
    check_whole(save(ROW))
    check_whole(save(bz2.compress(ROW)))
    check_whole(save("user,doc\n1,2"))
    check_whole(str(CASES / "uuid-ids.parquet"))
    check_whole(str(CASES / "delta-table"))
    with pytest.raises(InputError, match="cut off"):
        check_whole(save(ROW + ROW[:-3]))


def test_folders_and_globs(save, tmp_path):
    for name in ("a/1.txt", "a/2.csv", "a/deep/3.txt", "a/_SUCCESS", "a/.1.crc", "b[1]/4.txt"):
        save(ROW, name)

    def found(pattern):
        return [file.path.rpartition("/")[2] for file in describe_files(f"{tmp_path}/{pattern}")]

    assert found("a") == found("a/*") == ["1.txt", "2.csv", "3.txt"]
    assert found("*/?.txt") == ["1.txt", "4.txt"]
    assert found("a/{1,2}.*") == ["1.txt", "2.csv"]
    assert found("b[1]") == ["4.txt"]


def test_links_are_made_from_linkouts(read):
    dump = (
        "1|DOI   ||10.1002/(SICI)<a b>#?é%||\n2|PMID  |114|||\n3|ARXIV ||hep-th/9901001||\n"
        "4|NATUR |406|406188a0|6792|nature\n5|DOI   ||||\n"
    )
    assert read(dump, kinds.linkouts) == [
        ("1", "https://doi.org/10.1002/%28SICI%29%3Ca%20b%3E%23%3F%C3%A9%25"),
        ("2", "https://pubmed.ncbi.nlm.nih.gov/114"),
        ("3", "https://arxiv.org/abs/hep-th/9901001"),
        ("4", None),
        ("5", None),
    ]


def test_folding_an_array_equals_folding_each_tag():
    rng = random.Random(0)
    letters = "aZ \t\x1f\u00a0İßΣςé\u0301\u0345ǅ"
    tags = ["".join(rng.choices(letters, k=rng.randrange(5))) for _ in range(3000)]
    folded = values.fold_tags(pa.array(tags)).to_pylist()
    assert folded == [fold_tag(tag) for tag in tags] == [fold_tag(tag) for tag in folded]
