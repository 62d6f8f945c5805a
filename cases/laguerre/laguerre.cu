// The generalized Laguerre polynomial L(degree, alpha, x), element by element.

// A polynomial's value, and how far it rose from that of the degree before.
template <typename T>
struct Term {
    T value, rise;
};

// One step of  n L(n) = (2n - 1 + alpha - x) L(n-1) - (n - 1 + alpha) L(n-2),  in differences.
// As it stands, that form rounds a small x away against 2n.
template <typename T>
__device__ Term<T> next_term(Term<T> last, int n, T alpha, T x) {
    T rise = ((T(n - 1) + alpha) * last.rise - x * last.value) / T(n);
    return {last.value + rise, rise};
}

// Large terms are scaled down on the way and up at the end, so that a result out of range is an
// infinity of the right sign. Left to overflow, they would give infinity minus infinity.
template <typename T>
__device__ T evaluate(int degree, T alpha, T x) {
    constexpr T LARGE = 0x1p60;
    Term<T> term = {1, 1};
    int scalings = 0;
#pragma unroll 1
    for (int n = 1; n <= degree; ++n) {
        term = next_term(term, n, alpha, x);
        if (fabs(term.value) > LARGE) {
            term = {term.value / LARGE, term.rise / LARGE};
            ++scalings;
        }
    }
#pragma unroll 1
    for (; scalings != 0; --scalings) term.value *= LARGE;
    return term.value;
}

// Needs degree >= 0, and |alpha| and |x| below 2^60.
template <typename T>
__global__ void laguerre(int count, int degree, T alpha, const T* x, T* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] = evaluate(degree, alpha, x[i]);
}
