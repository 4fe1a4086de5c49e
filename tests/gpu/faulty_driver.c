/* A Vulkan driver that passes every call on to lavapipe, but for the fault that the environment asks for:
 * the device is lost after LOST_AFTER waits, or memory is refused above LARGEST_ALLOCATION bytes. */

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4 };

typedef struct {
    int type;
    const void *next;
    uint64_t size;
} allocation;

static void *(*device_function)(void *, const char *);
static int (*wait_semaphores)(void *, const void *, uint64_t);
static int (*allocate_memory)(void *, const allocation *, const void *, void *);

static void *lavapipe(const char *name) {
    return dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name);
}

static int is_past(const char *limit, uint64_t count) {
    return getenv(limit) && count > strtoull(getenv(limit), NULL, 10);
}

static int wait_or_lose(void *device, const void *semaphores, uint64_t timeout) {
    static _Atomic uint64_t waits;
    int status = wait_semaphores(device, semaphores, timeout);
    return is_past("LOST_AFTER", ++waits) ? DEVICE_LOST : status;
}

static int allocate_or_refuse(void *device, const allocation *wanted, const void *hooks, void *out) {
    if (is_past("LARGEST_ALLOCATION", wanted->size)) {
        fputs("the driver refused memory\n", stderr);
        return OUT_OF_DEVICE_MEMORY;
    }
    return allocate_memory(device, wanted, hooks, out);
}

static void *faulty_device_function(void *device, const char *name) {
    void *function = device_function(device, name);
    if (function && strstr(name, "vkWaitSemaphores")) return wait_semaphores = function, wait_or_lose;
    if (!strcmp(name, "vkAllocateMemory")) return allocate_memory = function, allocate_or_refuse;
    return function;
}

void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    void *(*find)(void *, const char *) = lavapipe("vk_icdGetInstanceProcAddr");
    void *function = find(instance, name);
    if (!function || strcmp(name, "vkGetDeviceProcAddr")) return function;
    return device_function = function, faulty_device_function;
}

int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    int (*negotiate)(uint32_t *) = lavapipe("vk_icdNegotiateLoaderICDInterfaceVersion");
    return negotiate(version);
}
