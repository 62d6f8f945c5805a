"""NVIDIA Warp kernels to PTX, without a GPU. Usage: gen_warp.py OUT"""

import glob
import shutil
import sys
import tempfile

import warp as wp

wp.config.lineinfo = True
wp.config.kernel_cache_dir = tempfile.mkdtemp()
wp.set_module_options({"enable_backward": False})


@wp.kernel
def saxpy(x: wp.array(dtype=float), y: wp.array(dtype=float), a: float):
    i = wp.tid()
    y[i] = a * x[i] + y[i]


@wp.kernel
def particles(
    p: wp.array(dtype=wp.vec3),
    v: wp.array(dtype=wp.vec3),
    g: wp.vec3,
    dt: float,
    energy: wp.array(dtype=float),
):
    i = wp.tid()
    v[i] = v[i] + g * dt
    p[i] = p[i] + wp.normalize(v[i]) * dt
    wp.atomic_add(energy, 0, wp.dot(v[i], v[i]))


out = tempfile.mkdtemp()
wp.compile_aot_module(sys.modules[__name__], arch=80, module_dir=out, use_ptx=True)
shutil.copy(glob.glob(out + "/*.ptx")[0], sys.argv[1] + "/warp_kernels.ptx")
