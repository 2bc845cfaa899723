"""Fuzz our own parsers with atheris. See "Fuzz the parsers" in CONTRIBUTING.md."""

import argparse
import importlib
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAMES = ("calculator", "lenient_json", "framing", "actions", "import")
MAX_INPUT_BYTES = 8192
HANG_SECONDS = 10
MAX_MEMORY_MB = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help=", ".join(NAMES))
    parser.add_argument("--seconds", type=int, default=600, help="for each parser")
    parser.add_argument("--atheris", help="the folder that atheris is installed in")
    parser.add_argument("--work", type=Path, help="where to keep the corpus and failing inputs")
    parser.add_argument("--replay", metavar="FILE", help="run one input, and do not fuzz")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    names = arguments.names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"there is no harness {unknown[0]}; choose from {', '.join(NAMES)}")
    if arguments.replay:
        return importlib.import_module(f"fuzz_{names[0]}").check(
            Path(arguments.replay).read_bytes()
        )
    if arguments.child:
        return fuzz(names[0], arguments)
    work = arguments.work or Path(tempfile.mkdtemp(prefix="stepglass-fuzz-"))
    failed = [name for name in names if not run_child(name, work / name, arguments)]
    return int(bool(failed))


def run_child(name, folder, arguments):
    """libFuzzer ends the process that it runs in, so each harness gets its own."""
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / "log.txt"
    command = [sys.executable, __file__, name, "--child", f"--work={folder}"]
    command += [f"--seconds={arguments.seconds}", f"--atheris={arguments.atheris or ''}"]
    with log.open("wb") as output:
        code = subprocess.run(command, stdout=output, stderr=output).returncode
    lines = log.read_text(errors="replace").splitlines()
    done = next((line for line in lines if line.startswith("Done ")), "")
    passed = code == 0 and bool(done)
    print(f"{name}: {done if passed else 'FAILED'} ({log})", flush=True)
    if not passed:
        print(*lines[-25:], sep="\n", flush=True)
    return passed


def fuzz(name, arguments):
    if arguments.atheris:
        sys.path.append(arguments.atheris)
    import atheris

    with atheris.instrument_imports(include=["stepglass"]):
        harness = importlib.import_module(f"fuzz_{name}")
    work, seeds = arguments.work, tomllib.loads((HERE / "seeds.toml").read_text("utf-8"))[name]
    (work / "corpus").mkdir(exist_ok=True)
    for number, seed in enumerate(seeds["inputs"]):
        harness.check(seed.encode())
        (work / "corpus" / f"seed{number}").write_bytes(seed.encode())
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in seeds["words"])
    (work / "words.dict").write_text("".join(f'"{word}"\n' for word in escaped), "utf-8")
    flags = {
        "max_total_time": arguments.seconds,
        "max_len": MAX_INPUT_BYTES,
        "len_control": 0,  # long inputs from the start, since deep nesting needs them
        "timeout": HANG_SECONDS,
        "rss_limit_mb": MAX_MEMORY_MB,
        "dict": work / "words.dict",
        "artifact_prefix": f"{work}/",
    }
    options = {}
    if seeds.get("json_lines"):
        from json_mutator import mutate

        options["custom_mutator"] = lambda data, size, seed: (
            mutate(data, seeds["words"], seed) or atheris.Mutate(data, size)
        )[:size]
    command = [__file__, str(work / "corpus"), *(f"-{key}={x}" for key, x in flags.items())]
    atheris.Setup(command, atheris.instrument_func(harness.check), **options)
    atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())
