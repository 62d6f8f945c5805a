"""Times `warpcheck check` beside its peers, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent

# For each kernel: the threads, the threads of a block, its integer, and its buffers' lengths.
OCLGRIND = {
    "axpy": ("1048576 1 1", "256 1 1", 1048576, [1048576] * 2),
    "reduce": ("131072 1 1", "256 1 1", 131072, [131072, 512]),
    "matmul": ("128 128 1", "16 16 1", 128, [16384] * 3),
    "laguerre": ("32768 1 1", "256 1 1", 30, [32768] * 2),
}

SHAPE = """source = "shapes.cu"
kernel = "{kernel}"
grid = "n / 256"
block = 256
args = [
  {{ name = "n", type = "i32", value = {n} }},
  {{ name = "x", type = "u32", len = "n", range = [1, 15000] }},
  {{ name = "y", type = "u32", len = "n", value = 0, role = "inout" }},
]
"""


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def run(command: Sequence[str | Path], expected: int = 0) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != expected:
        raise SystemExit(f"this failed: {' '.join(map(str, command))}")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(cpu, time.perf_counter() - start, usage.ru_maxrss / 1024)


@dataclass
class Bench:
    warpcheck: Path

    def check(self, paths: Sequence[str], runs: int, jobs: int = 1) -> Cost:
        options = ["--backend=cpu", "--no-save", f"--jobs={jobs}", f"--runs={runs}"]
        return run([self.warpcheck, "check", *options, *paths])

    def per_input(self, manifest: str, runs: int) -> float:
        """CPU seconds, start-up included, with a warm cache. The best of three."""
        self.check([manifest], 1)
        return min(self.check([manifest], runs).cpu for _ in range(3)) / runs

    def peers(self) -> None:
        ratios = []
        for kernel, (grid, block, integer, lengths) in OCLGRIND.items():
            lines = ["kernels.cl", kernel, grid, block, f"<size=4 int> {integer}"]
            lines += [f"<size={4 * length} float fill=1.5>" for length in lengths]
            Path("peer.sim").write_text("\n".join(lines) + "\n")
            checks = ["--data-races", "--uninitialized"]
            peer = run(["oclgrind-kernel", "--num-threads", "1", *checks, "peer.sim"])
            ours = self.per_input(f"{kernel}.toml", 100)
            ratios.append(peer.cpu / ours)
            print(
                f"| {kernel} | {ours * 1e3:.2f} ms | {peer.cpu:.1f} s | {ratios[-1]:.0f} |"
            )
        print(f"geometric mean: {statistics.geometric_mean(ratios):.0f}")

        run(["cc", "-O2", "laguerre.c", "-o", "scalar"])
        scalar = float(subprocess.check_output("./scalar"))
        ours = self.per_input("laguerre.toml", 100)
        print(
            f"laguerre as scalar C: {scalar * 1e3:.2f} ms, {scalar / ours:.1f} times ours"
        )

    def sizes(self) -> None:
        Path("large.toml").write_text(
            Path("matmul.toml").read_text().replace("128", "512")
        )
        print(f"matmul at 512: {self.per_input('large.toml', 3):.3f} s")
        small = Path("axpy.toml").read_text().replace("1048576", "1024")
        Path("small.toml").write_text('reference = "axpy.c"\n' + small)
        rate = 1 / self.per_input("small.toml", 50_000)
        print(f"axpy at 1,024, with a C reference: {rate:.0f} a second")

    def shapes(self) -> None:
        threads = 256_000
        for kernel in re.findall(
            r"__global__ void (\w+)", Path("shapes.cu").read_text()
        ):
            times, peaks = [], []
            for n in (threads, 10 * threads):
                Path("shape.toml").write_text(SHAPE.format(kernel=kernel, n=n))
                self.check(["shape.toml"], 1)
                cost = self.check(["shape.toml"], 4)
                times.append(cost.cpu / 4)
                peaks.append(cost.megabytes)
            growth = f"{times[1] / times[0]:.1f} | {peaks[1] / peaks[0]:.1f}"
            print(f"| {kernel} | {times[1] / threads / 10 * 1e9:.0f} ns | {growth} |")

    def campaign(self, manifest: str, seconds: int, seed: int = 1) -> list[str | Path]:
        """The command for one job, from an empty corpus and with no saved failure."""
        options = ["--backend=cpu", "--jobs=1", f"--time={seconds}", f"--seed={seed}"]
        folders = [
            f"--{name}={tempfile.mkdtemp(dir='.')}" for name in ("corpus", "failures")
        ]
        return [self.warpcheck, "fuzz", manifest, *options, *folders]

    def fuzz(self) -> None:
        small = (
            Path("axpy.toml")
            .read_text()
            .replace("value = 1048576", "range = [1, 1024]")
        )
        Path("axpy.py").write_text("def reference(n, x, y):\n    y += 2 * x\n")
        for reference in ("", 'reference = "axpy.c"', 'reference = "axpy.py"'):
            Path("small.toml").write_text(f"{reference}\n{small}")
            report = subprocess.check_output(
                [*self.campaign("small.toml", 10), "--format=json"]
            )
            print(
                f"axpy, {reference or 'no reference'}: {json.loads(report)['runs'] // 10} a second"
            )

        self.check(["locked.toml"], 100_000)
        times = [
            run(self.campaign("locked.toml", 30, seed), 1).wall for seed in range(10)
        ]
        print(f"three constants that 100,000 inputs miss: {max(times):.2f} s at most")
        command: list[str | Path] = [
            self.warpcheck,
            "check",
            "copy_rows.toml",
            "--jobs=1",
            "--no-save",
        ]
        cost = run(command, 1)
        print(f"an int index past 2^31: {cost.wall:.2f} s, {cost.megabytes:.0f} MiB")

    def cores(self) -> None:
        cores = len(os.sched_getaffinity(0))
        suite = [f"{kernel}.toml" for kernel in OCLGRIND]
        self.check(suite, 1)
        one, every = (self.check(suite, 1000, jobs).wall for jobs in (1, cores))
        print(
            f"{one:.2f} s on one core, {every:.2f} s on {cores}: {one / every:.1f} times"
        )


def main() -> None:
    parts: dict[str, Callable[[Bench], None]] = {
        "peers": Bench.peers,
        "sizes": Bench.sizes,
        "shapes": Bench.shapes,
        "fuzz": Bench.fuzz,
        "cores": Bench.cores,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=list(parts))
    built = HERE.parent.parent / "target/release/warpcheck"
    parser.add_argument("--warpcheck", type=Path, default=built)
    arguments = parser.parse_args()
    bench = Bench(arguments.warpcheck.resolve())
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE, folder, dirs_exist_ok=True)
        os.chdir(folder)
        for part in arguments.parts:
            parts[part](bench)


if __name__ == "__main__":
    main()
