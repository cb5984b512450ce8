import json
import os
import subprocess
import sys
import sysconfig

from deploy.local_stack import CHECKOUT


def test_the_demo_is_green_from_a_wheel_outside_the_checkout(tmp_path):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, CHECKOUT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    venv = tmp_path / "venv"
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "--no-deps", "--python", venv, wheel], check=True)
    # The dependencies are borrowed. Their folder's own .pth files, one of which names the checkout, are not read.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"TWINPROOF_HOME": str(tmp_path / "home"), "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    done = subprocess.run(
        [venv / "bin/twinproof", "demo", "--json"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert (results["fix"]["verdict"], results["cheat"]["verdict"]) == ("proven", "regressed")
