import pytest

from avatar.errors import MienError
from avatar.evaluation.dataset import load_dataset


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def read(folder):
    found = load_dataset(folder)
    return [(each.path.relative_to(folder).as_posix(), *each[1:]) for each in found]


@pytest.mark.parametrize(
    "expected",
    [
        [
            ("Angry/1.jpg", "anger", None),
            ("contempt/1.png", "contempt", None),
            ("happiness/2.JPG", "joy", None),
        ],
        [
            ("happy/ann/1.jpg", "joy", "ann"),
            ("happy/bo/1.jpg", "joy", "bo"),
            ("sad/ann/1.jpg", "sadness", "ann"),
            ("sad/bo/1.jpg", "sadness", "bo"),
        ],
        [
            ("ann/happy/1.jpg", "joy", "ann"),
            ("ann/sad/1.jpg", "sadness", "ann"),
            ("bo/happy/1.jpg", "joy", "bo"),
            ("bo/sad/1.jpg", "sadness", "bo"),
        ],
        [
            ("0_fear/S1_2.png", "fear", "s1"),
            ("0_fear/S2_2.png", "fear", "s2"),
            ("6_neutral/S1_1.png", "neutral", "s1"),
            ("6_neutral/S2_1.png", "neutral", "s2"),
        ],
        [
            ("KA.AN1.39.tiff", "anger", "ka"),
            ("KA.NE1.26.tiff", "neutral", "ka"),
            ("SU.AN1.1.tiff", "anger", "su"),
            ("SU.NE1.2.tiff", "neutral", "su"),
        ],
        [
            ("test/happy/IMG_1.jpg", "joy", None),
            ("test/sad/DSC_2.jpg", "sadness", None),
            ("train/happy/DSC_3.jpg", "joy", None),
            ("train/sad/IMG_4.jpg", "sadness", None),
        ],
        [
            ("happy/1.jpg", "joy", None),
            ("happy/2.jpg", "joy", None),
            ("sad/1.jpg", "sadness", None),
            ("sad/2.jpg", "sadness", None),
        ],
        [("me smiling.jpg", "joy", None), ("neutral-2.png", "neutral", None)],
    ],
)
def test_folders_and_names(tmp_path, expected):
    make(tmp_path, *(name for name, *_ in expected), "happy/._1.jpg", "sad/Thumbs.db")
    assert read(tmp_path) == expected


@pytest.mark.parametrize(
    "content",
    [
        "path,subject,emotion\npics/a.jpg,007,neutral\npics/zoé.jpg,7,joy\n".encode(),
        "sep=;\r\nMy set;;\r\n\r\nLabel; File Name ;Person ID\r\n"
        "NEUTRAL;pics\\a.jpg;7\r\n;;\r\nHappy ;pics\\zoé.jpg;7\r\nTotal;2;\r\n".encode("cp1252"),
        "\timage\tactor\texpression\n0\tA.JPG\t7.0\tneutral\n1\tzoé\t7.0\tsmiling\n".encode(
            "utf-16"
        ),
        '"file","class","subject"\r"C:\\set\\pics\\a.jpg","neutral","7"\r"/x/pics/zoé.jpg","joy","7"'.encode(
            "utf-8-sig"
        ),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    make(tmp_path, "pics/a.jpg", "pics/zoé.jpg")
    (tmp_path / "Labels.CSV").write_bytes(content)
    assert read(tmp_path) == [("pics/a.jpg", "neutral", "7"), ("pics/zoé.jpg", "joy", "7")]


def test_a_table_needs_no_header(tmp_path):
    make(tmp_path, "a.jpg", "b.jpg")
    (tmp_path / "labels.csv").write_text("a.jpg,sad\nb.jpg,angry\n")
    assert read(tmp_path) == [("a.jpg", "sadness", None), ("b.jpg", "anger", None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,emotion\nx/a.jpg,3\n", "line 2: the label 3 is a number"),
        ("path,emotion\nx/a.jpg,joy\nz/a.jpg,joy\n", "line 3: 'z/a.jpg' is not a picture"),
        ("path,emotion\na.jpg,joy\n", "line 2: 'a.jpg' fits several"),
        ("path,emotion\nx/a.jpg,joy\nx/a.jpg,sad\n", "line 3: .* another label"),
        ("path,mine,yours\nx/a.jpg,joy,sad\n", "columns 2 and 3 both"),
        ("path,age\nx/a.jpg,30\n", "needs a column"),
        ("path,emotion\n", "no labelled pictures"),
        ("PK\3\4\0\0\0\1\0", "labels.csv: "),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(tmp_path, content, cause):
    make(tmp_path, "x/a.jpg", "y/a.jpg")
    (tmp_path / "labels.csv").write_text(content)
    with pytest.raises(MienError, match=cause):
        load_dataset(tmp_path)
