#include "ranks/room.h"

#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

aff_size_text aff_size_in_words(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < AFF_COUNT_OF(units); unit++)
        bytes /= 1024;
    aff_size_text size;
    snprintf(size.text, sizeof size.text, "%.3g %s", bytes, units[unit]);
    return size;
}

/* The number after `label` on the first line that starts with it, or `otherwise` when there is none. */
static double number_in_file(const char *path, const char *label, double otherwise) {
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    char *line = NULL, *end;
    size_t capacity = 0, length = strlen(label);
    double number = otherwise;
    while (getline(&line, &capacity, file) > 0)
        if (strncmp(line, label, length) == 0) {
            double parsed = strtod(line + length, &end);
            number = end > line + length ? parsed : otherwise;
            break;
        }
    free(line);
    fclose(file);
    return number;
}

static double process_bytes(const char *label) {
    return number_in_file("/proc/self/status", label, 0) * 1024;
}

/* The least limit on a control group and those above it. Shortens `group` as it climbs. */
static double least_limit(const char *mount, char *group, const char *limit_file) {
    double least = INFINITY;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *path = aff_format_text("%s%s/%s", mount, group, limit_file);
        least = path ? fmin(least, number_in_file(path, "", INFINITY)) : least;
        free(path);
    }
    return least;
}

static double control_group_room(void) {
    static const struct {
        const char *marker, *mount, *limit_file;
    } versions[] = {{"::", "/sys/fs/cgroup", "memory.max"},
                    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"}};
    double room = INFINITY;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return room;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, groups) > 0) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = line + strcspn(line, ":");
        for (size_t i = 0; i < AFF_COUNT_OF(versions); i++) {
            size_t length = strlen(versions[i].marker);
            if (strncmp(controllers, versions[i].marker, length) == 0)
                room =
                    fmin(room, least_limit(versions[i].mount, controllers + length, versions[i].limit_file));
        }
    }
    free(line);
    fclose(groups);
    return room;
}

static double physical_memory(void) {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

double aff_memory_node_room(void) {
    return fmin(physical_memory(), control_group_room());
}

/* What a ulimit leaves, beyond the bytes that are taken. */
static double process_room(int resource, const char *taken) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return fmax((double)limit.rlim_cur - process_bytes(taken), 0);
}

static double sum_on_node(const aff_ranks *ranks, double bytes) {
    MPI_Comm node;
    MPI_Comm_split_type(ranks->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, node);
    MPI_Comm_free(&node);
    return bytes;
}

void aff_memory_share_nodes(const aff_ranks *all, aff_ranks *group, bool is_busy) {
    const double busy = sum_on_node(all, is_busy);
    group->runs_on_node = fmax(busy / sum_on_node(group, 1), 1);
}

aff_status aff_memory_check_room(const aff_ranks *ranks, double more, double held, aff_error *error) {
    double on_node = sum_on_node(ranks, more + held) * ranks->runs_on_node;
    char node[64] = "node";
    if (ranks->runs_on_node > 1)
        snprintf(node, sizeof node, "node that takes %.4g runs at a time", ranks->runs_on_node);
    const struct {
        double need, room;
        const char *where, *limit;
    } limits[] = {
        {on_node, physical_memory(), node, "it has"},
        {on_node, control_group_room(), node, "the job's control group allows"},
        {more, process_room(RLIMIT_AS, "VmSize:"), "rank", "'ulimit -v' leaves"},
        {more, process_room(RLIMIT_DATA, "VmData:"), "rank", "'ulimit -d' leaves"},
    };
    for (size_t i = 0; i < AFF_COUNT_OF(limits); i++)
        if (limits[i].need > limits[i].room)
            return aff_fail(error, AFF_BAD_INPUT, "need %s of memory on a %s, but %s only %s",
                            aff_size_in_words(limits[i].need).text, limits[i].where, limits[i].limit,
                            aff_size_in_words(limits[i].room).text);
    return AFF_OK;
}

/* Not getrusage, whose peak may be that of the program that started us. */
uint64_t aff_memory_peak(void) {
    return (uint64_t)process_bytes("VmHWM:");
}

uint64_t aff_memory_private(void) {
    return (uint64_t)process_bytes("RssAnon:");
}
