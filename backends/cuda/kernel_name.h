/* Kernels' names as their authors wrote them. */
#ifndef XT_CUDA_KERNEL_NAME_H
#define XT_CUDA_KERNEL_NAME_H

/* "ns::scale<float>" for the symbol of `void ns::scale<float>(float*, int)`, for free(); NULL
 * without memory. *parameters is "float*, int" or "", within the same block. */
char *xt_cuda_kernel_name(const char *symbol, const char **parameters);

#endif
