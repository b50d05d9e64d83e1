#include "graph/file.h"

#include "graph/entities.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE = 1 << 16 };

static aff_status refuse_unreadable(aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "cannot read the model: %s", strerror(errno));
}

static aff_status read_stream(FILE *file, aff_buffer *text, aff_error *error) {
    struct stat about;
    if (fstat(fileno(file), &about) != 0)
        return refuse_unreadable(error);
    if ((S_ISCHR(about.st_mode) || S_ISBLK(about.st_mode)) && !isatty(fileno(file)))
        return aff_fail(error, AFF_BAD_INPUT, "is a device, and a file or a pipe is needed");
    size_t size = S_ISREG(about.st_mode) ? (size_t)about.st_size : 0;
    for (size_t wanted = size + PIECE; !feof(file); wanted = PIECE) {
        if (AFF_MAX(size, text->size) > AFF_MAX_GRAPH_BYTES)
            return aff_fail(error, AFF_BAD_INPUT, "a model file must be under 2 GiB");
        char *room = aff_buffer_extend(text, wanted);
        if (!room)
            return aff_out_of_memory(error, "the model");
        text->size -= wanted - fread(room, 1, wanted, file);
        if (ferror(file))
            return refuse_unreadable(error);
    }
    return AFF_OK;
}

aff_status aff_graph_read_bytes(const char *path, aff_buffer *text, aff_error *error) {
    FILE *file = fopen(path, "rb");
    aff_status status = file ? read_stream(file, text, error) : refuse_unreadable(error);
    if (file)
        fclose(file);
    return aff_graph_blame(path, status, error);
}

aff_status aff_graph_read(const char *path, aff_graph **graph, aff_error *error) {
    AFF_SCOPED(aff_buffer_free) aff_buffer text = {0};
    *graph = NULL;
    AFF_TRY(aff_graph_read_bytes(path, &text, error));
    return aff_graph_parse((aff_string){text.bytes, text.size}, path, graph, error);
}
