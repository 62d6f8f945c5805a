/* Calls a C or C++ reference. It is compiled right after the reference, in its language, so the
   compiler checks the call. WARPCHECK_ARGUMENTS and WARPCHECK_HAS_* are defined before it. */

#ifdef __cplusplus
/* These become whichever type the reference declares. */
struct warpcheck_buffer {
    void *address;
    template <class T> operator T *() const { return static_cast<T *>(address); }
};
struct warpcheck_half {
    void *address;
    template <class T> operator T() const {
        static_assert(sizeof(T) == 2, "an f16 or bf16 scalar needs a parameter of two bytes");
        return *static_cast<T *>(address);
    }
};
#define WARPCHECK_BUFFER(i) warpcheck_buffer{slots[i]}
#define WARPCHECK_HALF(type, i) warpcheck_half{slots[i]}
#define WARPCHECK_BOOL bool
#define WARPCHECK_EXPORT extern "C"
#else
#define WARPCHECK_BUFFER(i) slots[i]
#define WARPCHECK_HALF(type, i) WARPCHECK_SCALAR(type, i)
#define WARPCHECK_BOOL _Bool
#define WARPCHECK_EXPORT
#endif
#define WARPCHECK_SCALAR(type, i) *(type *)slots[i]

WARPCHECK_EXPORT const char warpcheck_defined[3] = {1, WARPCHECK_HAS_PREPARE, WARPCHECK_HAS_NORMALIZE};

WARPCHECK_EXPORT void warpcheck_call(int function, void **slots) {
    if (function == 0) reference(WARPCHECK_ARGUMENTS);
#if WARPCHECK_HAS_PREPARE
    if (function == 1) prepare(WARPCHECK_ARGUMENTS);
#endif
#if WARPCHECK_HAS_NORMALIZE
    if (function == 2) normalize(WARPCHECK_ARGUMENTS);
#endif
}
