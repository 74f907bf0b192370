"""A good guest: fork, threads, limits, signals and the floating-point mode. Each runs in a fresh
interpreter, where a hang ends in a time-out."""

import ctypes
import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import fastloss as fl

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
needs_openmp = pytest.mark.skipif(not fl.info()["openmp"], reason="needs OpenMP")

PRELUDE = """
import os, sys, time, threading
import numpy as np
x = np.random.default_rng(0).standard_normal((2000, 500), np.float32)
expected = np.log(np.exp(x.astype(float)).sum(1)).mean()

def ours(*_):
    import fastloss as fl
    assert abs(fl.logsumexp(x).mean(dtype=float) / expected - 1) < 1e-6
    return 1

def torch_():
    import torch
    assert abs(float(torch.from_numpy(x).logsumexp(1).mean()) / expected - 1) < 1e-5

def sklearn_():
    from sklearn.cluster import KMeans
    KMeans(2, n_init=1, max_iter=2).fit(x[:, :5])

def in_child(*steps):
    import signal
    if not (pid := os.fork()):
        signal.alarm(30)
        for step in steps:
            step()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0

def threads():
    return len(os.listdir("/proc/self/task"))
"""


def run(code, *needs, **environment):
    for module in needs:
        if not importlib.util.find_spec(module):
            pytest.skip(f"needs {module}")
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    # A Dask cluster leaves thread limits in the environment.
    inherited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    done = subprocess.run(
        command, env=inherited | environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("imports", ["import fastloss, {}", "import {}, fastloss"])
@pytest.mark.parametrize("other", ["torch", "sklearn"])
def test_fork_after_either_library_ran(imports, other):
    run(
        f"""
        {imports.format(other)}
        ours(); in_child(ours, lambda: in_child(ours))
        ours(); in_child({other}_, ours)
        {other}_(); in_child(ours)
        ours()
        """,
        other,
    )


@pytest.mark.parametrize("other", ["torch", "sklearn"])
def test_first_import_in_a_forked_child(other):
    run(f"{other}_(); in_child(ours, lambda: in_child(ours))", other)


def test_fork_while_another_thread_computes():
    run("""
        ours()
        stop = threading.Event()
        def keep_busy():
            while not stop.is_set():
                ours()
        thread = threading.Thread(target=keep_busy); thread.start()
        for _ in range(10):
            in_child(ours)
        stop.set(); thread.join()
        """)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_joblib_workers(backend):
    code = f"""
        import multiprocessing
        from joblib import Parallel, delayed
        multiprocessing.set_start_method("fork")  # the one that inherits our threads' state
        ours()
        print(sum(Parallel(2, backend={backend!r})(delayed(ours)() for _ in range(4))))
        """
    assert run(code, "joblib") == "4"


def test_data_loader_workers():
    code = """
        from torch.utils.data import DataLoader
        ours(); torch_()
        print(sum(DataLoader(range(4), num_workers=2, collate_fn=ours,
                             multiprocessing_context="fork")))
        """
    assert run(code, "torch") == "4"


def test_workers_of_the_default_start_method():
    code = """
        import fastloss as fl, multiprocessing
        ours()
        with multiprocessing.Pool(1) as pool:
            assert pool.apply(fl.norm, [x]) == fl.norm(x)
    """
    run(code)


def test_sixteen_threads_share_one_team():
    extra = run("""
        import fastloss as fl
        from concurrent.futures import ThreadPoolExecutor
        fl.set_num_threads(4); fl._binding.core.insist_on_team(True)
        big, before, together = np.tile(x, (10, 1)), threads(), threading.Barrier(16)
        bits = fl.logsumexp(big).tobytes()
        def work(_):
            together.wait()
            most = 0
            for _ in range(10):
                ours()
                assert fl.logsumexp(big).tobytes() == bits
                most = max(most, threads())
            together.wait()
            return most
        with ThreadPoolExecutor(16) as pool:
            print(max(pool.map(work, range(16))) - before - 16)
        """)
    assert int(extra) <= 4 * 3  # two kept pools, one at work and one on its way out


def test_the_gil_is_released():
    run("""
        import fastloss as fl
        sys.setswitchinterval(1000)
        order = []
        def compute():
            fl.logsumexp(np.broadcast_to(x, (300, *x.shape)))
            order.append("computed")
        thread = threading.Thread(target=compute); thread.start()
        order.append("main ran"); thread.join()
        assert order == ["main ran", "computed"]
        """)


COUNT = """
import fastloss as fl
before = threads(); ours()
print(fl.get_num_threads(), threads() - before)
"""


def test_omp_num_threads():
    assert run(COUNT, OMP_NUM_THREADS="1") == "1 0"
    cpus = int(run(COUNT).split()[0])
    assert run(COUNT, OMP_NUM_THREADS="100000") == f"{cpus} {cpus - 1}"


def test_affinity():
    assert (
        run("import fastloss; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);" + COUNT)
        == "1 0"
    )


@needs_openmp
def test_threadpoolctl_rules_us_and_we_leave_openmp_alone():
    run(
        """
        import fastloss as fl, threadpoolctl
        before, default = threadpoolctl.threadpool_info(), fl.get_num_threads()
        with threadpoolctl.threadpool_limits(1):
            assert fl.get_num_threads() == 1
        assert fl.get_num_threads() == default
        fl.set_num_threads(5); ours()
        assert fl.get_num_threads() == 5 and threadpoolctl.threadpool_info() == before
        """,
        "threadpoolctl",
    )


def test_cgroup_quotas(tmp_path):
    source = Path(__file__).parent.parent / "src/runtime/process.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "process.so"], check=True)
    quota_at = ctypes.CDLL(str(tmp_path / "process.so")).fl_cpu_quota_at
    for number, (membership, files, expected) in enumerate(
        [
            ("0::/\n", {"cpu.max": "150000 100000"}, 2),
            ("0::/\n", {"cpu.max": "max 100000"}, 1024),
            ("0::/a/b\n", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "50000 100000"}, 1),
            (
                "3:memory:/x\n2:cpu,cpuacct:/x\n",
                {
                    "cpu,cpuacct/cpu.cfs_quota_us": "300000",
                    "cpu,cpuacct/cpu.cfs_period_us": "100000",
                },
                3,
            ),
            ("2:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 1024),
        ]
    ):
        mount = tmp_path / str(number)
        for name, text in {**files, "membership": membership}.items():
            (mount / name).parent.mkdir(parents=True, exist_ok=True)
            (mount / name).write_text(text)
        assert quota_at(bytes(mount / "membership"), bytes(mount)) == expected


@pytest.mark.parametrize(
    "call",
    [
        "fl.norm(endless, 2.5)",
        "fl.entropy_with_logits(endless.reshape(-1, 1000))",
        "fl.entropy_with_logits(endless.reshape(-1, 4))",
        "fl.mse_loss(endless, endless)",
    ],
)
def test_ctrl_c_stops_a_call_that_would_take_hours(call):
    late = run(f"""
        import fastloss as fl, signal
        endless, sent = np.broadcast_to(np.float32(1), 10**14), []
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press():
            sent.append(time.time())
            os.kill(os.getpid(), signal.SIGINT)
        threading.Timer(0.2, press).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(time.time() - sent[0])
        ours()
        """)
    assert float(late) < 1


def test_flush_to_zero_changes_nothing_and_is_left_on():
    run(
        """
        import fastloss as fl, torch
        tiny = (x * np.float32(1e-41))
        sizes = abs(tiny)
        def bits():
            return [y.tobytes() for y in (fl.norm(tiny, 2, 1), fl.entropy(sizes), fl.logit(sizes))]
        before = bits()
        assert torch.set_flush_denormal(True)
        assert bits() == before
        assert sys.float_info.min / 2 == 0
        """,
        "torch",
    )


def test_import_loads_nothing_heavier_than_numpy():
    code = """
        before = set(sys.modules)
        import fastloss
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*loaded - sys.stdlib_module_names)
        """
    assert {name for name in run(code).split() if "cython" not in name} <= {"fastloss", "numpy"}


def test_forced_instruction_set():
    code = "import fastloss as fl; print(fl.info()['isa'])"
    plainest = fl.info()["available_isas"][-1]
    assert run(code, FASTLOSS_ISA=plainest) == plainest
    with pytest.raises(AssertionError, match="FASTLOSS_ISA is 'mmx'"):
        run(code, FASTLOSS_ISA="mmx")


@pytest.mark.parametrize(("setting", "handler"), [("1", "fastloss"), ("0", "default_allocator")])
def test_large_results_start_on_a_huge_page_and_are_ordinary_arrays(setting, handler):
    code = """
        import fastloss as fl
        from numpy._core.multiarray import get_handler_name
        result = fl.sigmoid(np.zeros((3001, 3001), np.float32, "F"))
        print(get_handler_name(result), get_handler_name())
        assert result.flags.owndata and result.flags.f_contiguous and (result == 0.5).all()
        assert get_handler_name(result) != "fastloss" or result.ctypes.data % (2 << 20) == 0
        result.resize(2 * result.size, refcheck=False)  # a global has a second reference
        assert result.sum(dtype=float) == 3001**2 / 2
    """
    assert run(code, NUMPY_MADVISE_HUGEPAGE=setting) == f"{handler} default_allocator"


def compiled(folder, name, code, *flags):
    (folder / "code.c").write_text(code)
    command = ["cc", "-shared", "-fPIC", folder / "code.c", "-o", folder / name, *flags]
    subprocess.run(command, check=True)
    return str(folder / name)


@needs_openmp
def test_a_fork_leaves_other_users_of_openmp_alone_until_we_have_run(tmp_path):
    code = """
        #include <omp.h>
        static int own;
        #pragma omp threadprivate(own)
        int count_calls(void) {
            int lowest = 99;
            #pragma omp parallel num_threads(2) reduction(min : lowest)
            lowest = ++own;
            return lowest;
        }"""
    run(f"""
        import ctypes, fastloss
        other = ctypes.CDLL({compiled(tmp_path, "other.so", code, "-fopenmp")!r})
        assert other.count_calls() == 1
        in_child()
        assert other.count_calls() == 2
        """)


def test_the_allocator_is_left_as_numpy_alone_would_leave_it():
    code = """
        import ctypes, fastloss as fl
        class Statistics(ctypes.Structure):
            _fields_ = [("fields", ctypes.c_size_t * 10)]
        libc = ctypes.CDLL(None)
        if not hasattr(libc, "mallinfo2"):
            sys.exit(print("mapped"))
        libc.mallinfo2.restype = Statistics
        large = np.broadcast_to(np.float32(1), 5_000_000)
        kept = fl.value_and_grad(fl.mse_loss)(large, large, reduction="none")
        before = libc.mallinfo2().fields[3]
        other = np.empty(20_000_000, np.uint8)
        print("mapped" if libc.mallinfo2().fields[3] > before else "on the heap")
        """
    assert run(code) == "mapped"


def test_a_thread_with_a_small_stack():
    run("""
        import fastloss as fl
        from concurrent.futures import ThreadPoolExecutor
        fl.evaluate  # is imported here, since Python's own parser needs a larger stack
        def work():
            odd = x.astype(">f2")[::2, ::3]
            for y in (x[:, :5], x, x.T, x.reshape(2, -1), x.reshape(-1, 4).T, odd):
                labels = np.zeros(len(y), int)
                fl.logsumexp(y), fl.top_k(y, 2), fl.mse_loss(y, y), fl.norm(y, 2.5, 1)
                fl.value_and_grad(fl.kl_divergence_with_logits)(y, y[::-1])
                fl.evaluate(y, labels, groups=labels), fl.compare(y, y, labels)
        try:
            threading.stack_size(64 << 10)
        except ValueError:  # the smallest on Arm
            threading.stack_size(128 << 10)
        ThreadPoolExecutor(1).submit(work).result()
        """)


def test_the_first_tensor_can_still_be_resized():
    run("import fastloss as fl, torch; t = torch.ones(4); fl.norm(t); t.resize_(100)", "torch")
