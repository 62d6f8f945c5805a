// A libcuda for machines with no GPU. Device memory is host memory, and the kernels are those of
// kernels.cu, run one thread after another. As on a GPU, a fault makes every later call fail.
#include <sys/mman.h>

#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <string>

static struct { unsigned x; } blockIdx, threadIdx, gridDim, blockDim;
#define __global__
#define __device__
#define __constant__
#include "kernels.cu"

enum { OK = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, NOT_FOUND = 500 };
enum { ILLEGAL_ADDRESS = 700, ASSERT = 710 };

static int fault = OK;
static sigjmp_buf launch;

extern "C" void __assert_fail(const char *condition, const char *file, unsigned line,
                              const char *function) noexcept {
  fprintf(stderr, "%s:%u: %s: block: [%u,0,0], thread: [%u,0,0] Assertion `%s` failed.\n", file,
          line, function, blockIdx.x, threadIdx.x, condition);
  fault = ASSERT;
  siglongjmp(launch, 1);
}

static void on_segmentation_fault(int) {
  fault = ILLEGAL_ADDRESS;
  siglongjmp(launch, 1);
}

struct Move { void *to, *from; size_t bytes; };

static void warpcheck_move(const Move *table) {
  const Move &move = table[blockIdx.x];
  if (threadIdx.x == 0) memcpy(move.to, move.from, move.bytes);
}

using Kernel = std::function<void(void **)>;

template <class... T, size_t... I>
static void call(void (*kernel)(T...), void **arguments, std::index_sequence<I...>) {
  kernel(*(T *)arguments[I]...);
}

template <class... T> static Kernel erase(void (*kernel)(T...)) {
  return [=](void **arguments) { call(kernel, arguments, std::index_sequence_for<T...>()); };
}

#define NAMED(kernel) {#kernel, erase(kernel)}
static std::map<std::string, Kernel> kernels = {
    NAMED(warpcheck_move), NAMED(copy), NAMED(store), NAMED(load),   NAMED(sum_taps), NAMED(spin),
    NAMED(take_ticket),    NAMED(say),  NAMED(leak),  NAMED(insist), NAMED(address_of)};

#define CALL extern "C" int
#define SUCCEEDS(name) CALL name() { return fault; }
#define COPIES(name)                           \
  CALL name(void *to, void *from, size_t n) {  \
    if (fault == OK) memcpy(to, from, n);      \
    return fault;                              \
  }

SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuCtxGetLimit) SUCCEEDS(cuCtxSetLimit) SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuStreamCreate) SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuModuleLoadData) SUCCEEDS(cuModuleLoadDataEx) SUCCEEDS(cuMemHostRegister_v2)
SUCCEEDS(cuMemRelease) SUCCEEDS(cuMemSetAccess) SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuMemCreate)
COPIES(cuMemcpyHtoDAsync_v2) COPIES(cuMemcpyDtoHAsync_v2) COPIES(cuMemcpyDtoDAsync_v2)

CALL cuInit() {
  signal(SIGSEGV, on_segmentation_fault);
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  return visible && !*visible ? NO_DEVICE : OK;
}
CALL cuDriverGetVersion(int *version) { return *version = 13000, OK; }
CALL cuGetErrorString(int, const char **text) { return *text = "mock error", OK; }
CALL cuDeviceGetName(char *name) { return strcpy(name, "mock GPU"), OK; }
CALL cuDeviceTotalMem_v2(size_t *bytes) { return *bytes = 1ul << 30, OK; }
CALL cuDeviceGetAttribute(int *value, int which) { return *value = which == 75 ? 9 : 0, OK; }
CALL cuEventElapsedTime_v2(float *milliseconds) { return *milliseconds = 1e-6f, OK; }
CALL cuMemAlloc_v2(void **at, size_t n) { return *at = malloc(n), OK; }
CALL cuMemHostAlloc(void **at, size_t n) { return *at = malloc(n), OK; }
CALL cuMemHostGetDevicePointer_v2(void **device, void *host) { return *device = host, OK; }
CALL cuMemMap(void *at, size_t n) { return mprotect(at, n, PROT_READ | PROT_WRITE); }
CALL cuMemUnmap(void *at, size_t n) { return mprotect(at, n, PROT_NONE); }

CALL cuMemAddressReserve(void **at, size_t n, size_t, void *hint) {
  *at = mmap(hint, n, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return *at == MAP_FAILED ? OUT_OF_MEMORY : OK;
}

CALL cuModuleGetFunction(Kernel **kernel, void *, const char *name) {
  return *kernel = &kernels.at(name), OK;
}

CALL cuModuleGetGlobal_v2(void **at, size_t *n, void *, const char *name) {
  if (strcmp(name, "taps") == 0) return *at = taps, *n = sizeof taps, OK;
  if (strcmp(name, "ticket") == 0) return *at = &ticket, *n = sizeof ticket, OK;
  return NOT_FOUND;
}

CALL cuStreamWriteValue32_v2(void *, volatile uint32_t *at, uint32_t value) {
  if (fault == OK) *at = value;
  return fault;
}

CALL cuLaunchKernel(Kernel *kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                    unsigned, unsigned, void *, void **arguments) {
  if (fault != OK) return fault;
  if (blocks == 0 || threads > 1024) return INVALID_VALUE;
  if (sigsetjmp(launch, 1)) return OK;
  gridDim.x = blocks, blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
    for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) (*kernel)(arguments);
  return OK;
}
