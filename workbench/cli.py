"""The `workbench` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import NoReturn

from workbench.errors import InputError, WorkbenchError

_CATALOGUES = {"separable": "skorokhod.catalogue", "jitter": "zimina.catalogue"}
_EXPERIMENTS = {
    "example-1": "skorokhod.example1",
    "example-2": "skorokhod.example2",
    "jitter": "zimina.experiment",
}


def _verify(options: argparse.Namespace) -> int:
    from workbench.papers.audit import run_audit

    audits = []
    for paper in [options.paper] if options.paper else _CATALOGUES:
        catalogue = import_module(f"workbench.papers.{_CATALOGUES[paper]}")
        audits.append(run_audit(catalogue.entries(), seed=options.seed, preface=catalogue.PREFACE))
        if not options.json:
            print("\n" * (len(audits) > 1) + repr(audits[-1]), flush=True)
    if options.json:
        print(json.dumps([row for audit in audits for row in audit.as_json()], indent=2))
    return 0 if all(audit.as_expected for audit in audits) else 1


def _reproduce(options: argparse.Namespace) -> int:
    from joblib import parallel_config

    from workbench.typeset import plain_text, save_figures

    folder = _writable(options.out)
    experiment = import_module(f"workbench.papers.{_EXPERIMENTS[options.experiment]}")
    with parallel_config(n_jobs=options.workers, backend="threading"):
        result = experiment.reproduce(seed=options.seed)
    print(plain_text(result), end="\n\n", flush=True)
    for path in save_figures(result, folder, options.experiment):
        print(f"Wrote {path}")
    return 0


def _report(options: argparse.Namespace) -> int:
    from joblib import parallel_config

    from workbench.papers.report import Report
    from workbench.typeset import plain_text

    folder = _writable(options.folder)
    print("Deriving, training and checking; this takes up to a minute.", file=sys.stderr)
    with parallel_config(n_jobs=options.workers, backend="threading"):
        report = Report.compute(options.seed)
    print(plain_text(report.headlines()), end="\n\n", flush=True)
    for line in report.write(folder):
        print(line, flush=True)
    return 0 if report.as_expected else 1


def _writable(folder: Path) -> Path:
    """The folder, made and tried before the long work whose results it will hold."""
    folder = folder.expanduser()
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None
    return folder


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _workers(text: str) -> int:
    if _seed(text) == 0:
        raise argparse.ArgumentTypeError("at least one is needed")
    return int(text)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="workbench",
        description="Check, reproduce and typeset Skorokhod's paper on training separable models "
        "and Zimina's on weight jitter.",
    )
    release = f"workbench {version('separable-workbench')}"
    parser.add_argument("--version", action="version", version=release)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")

    verify = command("verify", "check the papers' claims; exit with 1 if any is not as expected")
    verify.add_argument("paper", nargs="?", choices=_CATALOGUES, help="default: both")
    verify.add_argument("--json", action="store_true", help="print the verdicts as JSON")
    reproduce = command("reproduce", "run an experiment, print its tables and save its figures")
    reproduce.add_argument("experiment", choices=_EXPERIMENTS)
    reproduce.add_argument(
        "--out", type=Path, default="figures", metavar="DIR", help="default: figures"
    )
    report = command("report", "derive, train and check it all, and typeset one document")
    report.add_argument("folder", type=Path, metavar="DIR", help="where the document goes")
    for each, run in [(verify, _verify), (reproduce, _reproduce), (report, _report)]:
        each.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
        each.set_defaults(run=run)
    for each in (reproduce, report):
        each.add_argument(
            "--workers", type=_workers, default=-1, metavar="N", help="default: one for each core"
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 1 for an unexpected verdict, 2 for an error."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if "run" not in options:
        parser.print_help()
        return 0
    os.environ["MPLBACKEND"] = "Agg"  # figures only go to files, whatever display there is
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Numba's compiler can swallow a KeyboardInterrupt, and busy threads would delay one.
    previous = signal.signal(signal.SIGINT, _interrupted)
    try:
        status = int(options.run(options))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as under `| head`; Python would flush once more as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (WorkbenchError, OSError) as error:
        print(f"workbench: {error}", file=sys.stderr)
        return 2
    finally:
        signal.signal(signal.SIGINT, previous)


def _interrupted(*_: object) -> NoReturn:
    os.write(2, b"\nworkbench: interrupted.\n")
    os._exit(130)
