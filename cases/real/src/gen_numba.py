"""Numba kernels to PTX, without a GPU. Usage: gen_numba.py OUT"""

import math
import sys
import types
from pathlib import Path

import numba.cuda.dispatcher
from numba import cuda, void
from numba import float32 as f32
from numba import float64 as f64
from numba import int32 as i32
from numba.cuda.random import xoroshiro128p_type, xoroshiro128p_uniform_float32

# A call to another jitted function asks the current GPU for its compute capability, whatever cc= says.
numba.cuda.dispatcher.get_current_device = lambda: types.SimpleNamespace(
    compute_capability=(8, 0)
)


def add(x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = x[i] + y[i]


def matmul(a, b, c):
    sa = cuda.shared.array((16, 16), f32)
    sb = cuda.shared.array((16, 16), f32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    acc = f32(0)
    for t in range((a.shape[1] + 15) // 16):
        sa[ty, tx] = (
            a[y, t * 16 + tx] if y < a.shape[0] and t * 16 + tx < a.shape[1] else f32(0)
        )
        sb[ty, tx] = (
            b[t * 16 + ty, x] if x < b.shape[1] and t * 16 + ty < b.shape[0] else f32(0)
        )
        cuda.syncthreads()
        for j in range(16):
            acc += sa[ty, j] * sb[j, tx]
        cuda.syncthreads()
    if y < c.shape[0] and x < c.shape[1]:
        c[y, x] = acc


def histogram(x, bins, top):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        cuda.atomic.add(bins, int(x[i] * bins.size) % bins.size, 1)
        cuda.atomic.max(top, 0, x[i])


def special(x, out):
    i = cuda.grid(1)
    if i < x.size:
        out[i] = math.sin(x[i]) + math.lgamma(x[i]) + x[i] ** 2.5
        if i == 0:
            print("first", out[0])


def warp_sum(x, out):
    v = x[cuda.grid(1)]
    for d in (16, 8, 4, 2, 1):
        v += cuda.shfl_down_sync(0xFFFFFFFF, v, d)
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, v)


def rand(states, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = xoroshiro128p_uniform_float32(states, i)


def emit(name, f, sig, **kw):
    ptx, _ = cuda.compile_ptx(f, sig, cc=(8, 0), **(kw or {"lineinfo": True}))
    Path(sys.argv[1], f"numba_{name}.ptx").write_text(ptx)


v, m = f32[::1], f32[:, ::1]
emit("add", add, void(v, v, v))
emit("matmul", matmul, void(f32[:, :], f32[:, :], m))
emit("histogram", histogram, void(v, i32[::1], v))
emit("special", special, void(f64[::1], f64[::1]))
emit("warp_sum", warp_sum, void(v, v))
emit("rand", rand, void(xoroshiro128p_type[::1], v))
emit("add_debug", add, void(v, v, v), debug=True, opt=False)
