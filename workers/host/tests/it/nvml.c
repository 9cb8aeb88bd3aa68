/* Stands in for the NVIDIA driver: three cards, of which card i is 10(i+1)% busy and holds i+1 GiB. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 3; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *card) { *card = index + 1; return 0; }

int nvmlDeviceGetHandleByUUID(const char *uuid, intptr_t *card) {
    *card = uuid[4] - 'a' + 1;
    return strncmp(uuid, "GPU-", 4) ? 6 : 0;
}

int nvmlDeviceGetUUID(intptr_t card, char *uuid, unsigned size) {
    snprintf(uuid, size, "GPU-%c-%s", (int)('a' + card - 1), getenv("MACHINE"));
    return 0;
}

int nvmlDeviceGetUtilizationRates(intptr_t card, unsigned *rates) { rates[0] = 10 * card; return 0; }

struct memory { unsigned version; unsigned long long total, reserved, free, used; };
int nvmlDeviceGetMemoryInfo_v2(intptr_t card, struct memory *memory) { memory->used = card << 30; return 0; }
