"""Tutorial-style Triton kernels to PTX, without a GPU. Usage: gen_triton.py OUT"""

import json
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    o = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    m = o < n
    tl.store(out + o, tl.load(x + o, mask=m) + tl.load(y + o, mask=m), mask=m)


@triton.jit
def softmax(out, x, x_stride, out_stride, cols, BLOCK: tl.constexpr):
    r, c = tl.program_id(0), tl.arange(0, BLOCK)
    v = tl.load(x + r * x_stride + c, mask=c < cols, other=-float("inf"))
    e = tl.exp(v - tl.max(v, axis=0))
    tl.store(out + r * out_stride + c, e / tl.sum(e, axis=0), mask=c < cols)


@triton.jit
def layer_norm(x, y, w, b, mean, rstd, stride, n, eps, BLOCK: tl.constexpr):
    r, c = tl.program_id(0), tl.arange(0, BLOCK)
    v = tl.load(x + r * stride + c, mask=c < n, other=0.0).to(tl.float32)
    mu = tl.sum(v, axis=0) / n
    d = tl.where(c < n, v - mu, 0.0)
    rs = 1 / tl.sqrt(tl.sum(d * d, axis=0) / n + eps)
    tl.store(mean + r, mu)
    tl.store(rstd + r, rs)
    tl.store(
        y + r * stride + c,
        d * rs * tl.load(w + c, mask=c < n) + tl.load(b + c, mask=c < n),
        mask=c < n,
    )


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    n = tl.program_id(1) * BN + tl.arange(0, BN)
    acc = tl.zeros((BM, BN), tl.float32)
    for k0 in range(tl.cdiv(K, BK)):
        k = k0 * BK + tl.arange(0, BK)
        x = tl.load(
            a + m[:, None] * K + k[None, :],
            mask=(m[:, None] < M) & (k[None, :] < K),
            other=0.0,
        )
        y = tl.load(
            b + k[:, None] * N + n[None, :],
            mask=(k[:, None] < K) & (n[None, :] < N),
            other=0.0,
        )
        acc = tl.dot(x, y, acc)
    tl.store(
        c + m[:, None] * N + n[None, :], acc, mask=(m[:, None] < M) & (n[None, :] < N)
    )


@triton.jit
def dropout_scan(x, out, total, n, seed, BLOCK: tl.constexpr):
    o = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.where(tl.rand(seed, o) > 0.5, tl.load(x + o, mask=o < n, other=0.0), 0.0)
    tl.store(out + o, tl.cumsum(v, 0), mask=o < n)
    tl.atomic_add(total, tl.sum(v, 0))


def emit(name, f, types, consts, div16=(), cc=80):
    sig = dict(zip(f.arg_names, types.split() + ["constexpr"] * len(consts)))
    attrs = {(f.arg_names.index(a),): [["tt.divisibility", 16]] for a in div16}
    k = triton.compile(
        triton.compiler.ASTSource(f, sig, consts, attrs),
        target=GPUTarget("cuda", cc, 32),
    )
    Path(sys.argv[1], f"triton_{name}.ptx").write_text(k.asm["ptx"])
    meta = {
        n: getattr(k.metadata, n, None)
        for n in (
            "name",
            "num_warps",
            "shared",
            "global_scratch_size",
            "profile_scratch_size",
        )
    }
    Path(sys.argv[1], f"triton_{name}.json").write_text(json.dumps(meta))


emit("add", add, "*fp32 *fp32 *fp32 i32", {"BLOCK": 1024})
emit("add_div16", add, "*fp32 *fp32 *fp32 i32", {"BLOCK": 1024}, ["x", "y", "out", "n"])
emit("softmax", softmax, "*fp32 *fp32 i32 i32 i32", {"BLOCK": 1024})
emit(
    "layer_norm",
    layer_norm,
    "*fp16 *fp16 *fp16 *fp16 *fp32 *fp32 i32 i32 fp32",
    {"BLOCK": 1024},
)
emit("dropout_scan", dropout_scan, "*fp32 *fp32 *fp32 i32 i32", {"BLOCK": 512})
tile, all16 = {"BM": 64, "BN": 64, "BK": 32}, ["a", "b", "c", "M", "N", "K"]
emit("matmul_f16", matmul, "*fp16 *fp16 *fp16 i32 i32 i32", tile, all16)
emit("matmul_tf32", matmul, "*fp32 *fp32 *fp32 i32 i32 i32", tile, all16)
emit("matmul_f16_sm90", matmul, "*fp16 *fp16 *fp16 i32 i32 i32", tile, all16, cc=90)
