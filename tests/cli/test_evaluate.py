import csv
import io
import json
import shlex

import pytest
from PIL import Image

from tests.evaluation.lists import orl_rows, write_list


@pytest.fixture(scope="module")
def photos(some_of_orl):
    return some_of_orl(4, 3)


def test_json_has_a_result_for_each_method_in_the_order_asked_for(cli, photos, no_weights):
    status, out, err = cli(
        "evaluate", photos, "--method", "fusion,auto,eigenfaces", "--format", "json"
    )
    printed = json.loads(out)
    assert (status, printed["protocol"]) == (0, "kfold:3")
    assert "kfold:3, chosen for this data" in err
    fusion, auto, _ = results = printed["results"]
    assert [result["method"] for result in results] == ["fusion", "auto", "eigenfaces"]
    assert [branch["method"] for branch in fusion["branches"]] == ["pca", "svm-axes", "fisherfaces"]
    assert auto["recipe"]["method"] == "gradient"
    assert 0.5 < auto["interval"][0] < auto["accuracy"] <= auto["interval"][1] <= 1
    assert len(printed["comparisons"]) == 3


def test_the_table_ends_with_a_verdict(cli, photos):
    out = cli("evaluate", photos, "--method", "gradient,fusion", "--protocol", "first:2").out
    assert "· fisherfaces branch" in out
    assert "gradient gets 100.0% of 4 test pictures right (95% interval: 51.0% to 100.0%)." in out
    assert "This data cannot tell it from fusion." in out


def test_a_shared_figure_is_printed_once_under_its_features(cli, photos):
    call = ["evaluate", photos, "--method", "eigenfaces,gradient,fisherfaces"]
    table = cli(*call).out.partition("by features\n")[2].partition("\n\n")[0].splitlines()
    rows = [line.split() for line in table[1:]]
    assert [(row[0], row[-1]) for row in rows] == [("pixels", "fisherfaces"), ("gradient",) * 2]
    results = json.loads(cli(*call, "--format", "json").out)["results"]
    assert [each["shares_scores_with"] for each in results] == [["fisherfaces"], [], ["eigenfaces"]]


def test_a_list_in_a_code_page_needs_its_encoding(cli, orl, tmp_path):
    lines = ["path,label", *(f"{path},José {label}" for path, label in orl_rows(orl, 2, 2))]
    (data := tmp_path / "list.csv").write_text("\n".join(lines), encoding="cp1252")
    call = ["evaluate", data, "--method", "eigenfaces", "--format", "json"]
    assert "--encoding" in cli(*call).err
    printed = json.loads(cli(*call, "--encoding", "cp1252").out)
    assert list(printed["results"][0]["labels"]) == ["José s1", "José s2"]
    assert "--encoding cp1252" in printed["command"]


def test_the_command_that_is_given_repeats_the_run(cli, orl, tmp_path):
    data = write_list(tmp_path / "my list; 2.csv", orl_rows(orl, 5, 4))
    options = "--method fisherfaces --protocol random:2x2 --set shrinkage=none --seed 7"
    options += " --sweep size=8,16 --false-match-rate 0.3 --group-by label --detector none"
    first = json.loads(cli("evaluate", data, *options.split(), "--format", "json").out)
    second = json.loads(cli(*shlex.split(first["command"])[1:], "--format", "json").out)
    for key in ("recipe", "threshold", "fold_accuracies", "groups"):
        assert [each[key] for each in first["results"]] == [each[key] for each in second["results"]]


def test_tables_hold_the_printed_figures_and_no_formula(cli, orl, tmp_path):
    rows = [(path, f"={label}()") for path, label in orl_rows(orl, 3, 3)]
    data, folder = write_list(tmp_path / "list.csv", rows), tmp_path / "new/tables"
    call = ["evaluate", data, "--method", "fusion,gradient", "--group-by", "label"]
    cli(*call, "--tables", folder)
    status, out, _ = cli(*call, "--tables", folder, "--format", "csv")
    tables = {
        path.stem: list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))
        for path in folder.iterdir()
    }
    assert (status, tables["results"]) == (0, list(csv.DictReader(io.StringIO(out))))
    sizes = {name: len(rows) for name, rows in tables.items() if name != "confusion"}
    assert sizes == {"results": 5, "comparisons": 1, "labels": 6, "groups": 6, "answers": 18}
    assert sum(int(row["trials"]) for row in tables["confusion"]) == 18
    assert tables["labels"][0]["label"] == "'=s1()"
    right = [row["label"] == row["answer"] for row in tables["answers"] if row["name"] == "fusion"]
    assert float(tables["results"][0]["accuracy"]) == float(tables["results"][0]["rank_1"])
    assert float(tables["results"][0]["accuracy"]) == sum(right) / 9


def test_no_output_replaces_another_file(cli, orl, tmp_path):
    data = write_list(tmp_path / "labels.csv", orl_rows(orl, 2, 2))
    before = data.read_bytes()
    for option in (["--tables", tmp_path], ["--tables", data], ["--report", data]):
        status, out, _ = cli("evaluate", data, "--method", "eigenfaces", *option)
        assert (status, out, data.read_bytes()) == (2, "", before)


def test_an_unreadable_picture_is_named_and_the_rest_is_done(cli, some_of_orl):
    photos = some_of_orl(3, 4)
    (photos / "s2/4.pgm").write_text("no picture")
    call = ["--method", "gradient", "--protocol", "first:3", "--format", "json"]
    status, out, err = cli("evaluate", photos, *call)
    assert (status, json.loads(out)["results"][0]["accuracy"]) == (1, 2 / 3)
    assert f"Cannot read {photos / 's2/4.pgm'}" in err


def test_pictures_without_any_face_still_give_a_report(cli, tmp_path, no_weights):
    for name in ("a/1", "a/2", "b/1", "b/2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (40, 40), 90).save(tmp_path / f"{name}.png")
    report = tmp_path / "report.html"
    status, out, err = cli("evaluate", tmp_path, "--detector", "cascade", "--report", report)
    assert (status, err.count("No face was found")) == (0, 4)
    assert "gets 0.0% of 4" in out
    assert "Unusable (4)" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--method eigenfaces,magic", 2, "no method “magic”"),
        ("--method eigenfaces,eigenfaces", 2, "named twice"),
        ("--protocol loo", 2, "choose from first:K"),
        ("--protocol first:3", 1, "nothing to test"),
        ("--protocol by-subject:2", 1, "subject"),
        ("--protocol pairs:absent.txt", 1, "Cannot read absent.txt"),
        ("--protocol test:absent", 1, "absent does not exist"),
        ("--protocol open-set --task expression", 2, "no strangers"),
        ("--sweep energy", 2, "KEY=V1,V2"),
        ("--sweep energy=0.5,0.5", 2, "different values"),
        ("--sweep energy=0.5 --sweep size=8", 2, "one setting"),
        ("--sweep colour=1,2", 2, "keys are energy"),
        ("--sweep features=pixels,7", 2, "no features “7”"),
        ("--sweep energy=0.5,7", 2, "energy must be"),
        ("--set energy=nan", 2, "energy must be a number"),
        ("--method eigenfaces --method eigenfaces", 2, "named twice"),
        ("--group-by label --format csv", 2, "no groups"),
        ("--group-by age", 2, "CSV list"),
        ("--false-match-rate 5", 2, "fraction"),
    ],
)
def test_a_mistake_gets_one_sentence(cli, photos, options, status, cause):
    method = [] if "--method" in options else ["--method", "eigenfaces"]
    outcome = cli("evaluate", photos, *method, *options.split())
    assert (outcome.status, outcome.out) == (status, "")
    assert cause in outcome.err.splitlines()[-1]
