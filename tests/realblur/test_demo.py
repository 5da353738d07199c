import json

from PIL import Image
from typer.testing import CliRunner

from realblur.cli import app
from tests.capture.rigs import small_config, write_config


def test_the_demo_makes_both_subsets_and_a_picture_and_can_be_run_again(tmp_path):
    out, config = tmp_path / "demo", write_config(tmp_path, small_config(0.125))
    first = CliRunner().invoke(app, ["demo", "--out", str(out), "--config", str(config)], catch_exceptions=False)
    assert str(out / "dataset" / "RealBlur-R") in first.stdout
    for subset in ("RealBlur-J", "RealBlur-R"):
        assert len(list(out.glob(f"dataset/{subset}/scene001/gt/*.png"))) == 5
    (out / "before_after.png").unlink()
    again = json.loads(CliRunner().invoke(app, ["demo", "--out", str(out), "--json"], catch_exceptions=False).stdout)
    assert (again["new_shots"], again["scenes"][0]["accepted"]) == (0, 4)
    with Image.open(again["picture"]) as picture:
        assert picture.width > 300
