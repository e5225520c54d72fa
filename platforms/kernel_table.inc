/* For a port's C file: defines KERNEL_SET, the table of the functions KERNEL_SET_FORM_NAME_WIDTH.
 * The references are weak, so a kernel that the port does not define is a null pointer. */

#define JOINED(set, form, name, width) set##_##form##_##name##_##width
#define FUNCTION(set, form, name, width) JOINED(set, form, name, width)
#define FORMS(name, width)                                                                         \
    FUNCTION(KERNEL_SET, timed, name, width), FUNCTION(KERNEL_SET, bare, name, width),             \
        FUNCTION(KERNEL_SET, plain, name, width)

#define DECLARE(NAME, name)                                                                        \
    __attribute__((weak, visibility("hidden"))) port_kernel FORMS(name, 4), FORMS(name, 1),        \
        FORMS(name, 2), FORMS(name, 8), FORMS(name, 16);
#define OPERATION(NAME, name, ...) DECLARE(NAME, name)
#include "operations.def"
PORT_FENCED_KERNELS(DECLARE)
PORT_CHAIN_KERNELS(DECLARE)

#define ENTRY(row, NAME, name, width) [(row)*KERNEL_COUNT + KERNEL_##NAME] = {FORMS(name, width)},
#define ENTRIES(NAME, name)                                                                        \
    ENTRY(0, NAME, name, 4) ENTRY(1, NAME, name, 1) ENTRY(2, NAME, name, 2)                        \
    ENTRY(3, NAME, name, 8) ENTRY(4, NAME, name, 16)
static const struct kernel_forms KERNEL_SET[PORT_WIDTH_COUNT * KERNEL_COUNT] = {
#define OPERATION(NAME, name, ...) ENTRIES(NAME, name)
#include "operations.def"
    PORT_FENCED_KERNELS(ENTRIES) PORT_CHAIN_KERNELS(ENTRIES)
};

#undef KERNEL_SET
