#include "store/graph_source.h"

#include "graph/file.h"

aff_status aff_graph_source_in_snapshot(aff_snapshot *snapshot, aff_buffer *text, aff_error *error) {
    if (!aff_snapshot_has_attachment(snapshot, AFF_GRAPH_JSON))
        return aff_fail(error, AFF_BAD_INPUT, "%s: this snapshot holds no model: its run had no [model] file",
                        snapshot->path);
    aff_attachment json;
    AFF_SCOPED(aff_buffer_free) aff_buffer storage = {0};
    AFF_TRY(aff_snapshot_read_attachment(snapshot, AFF_GRAPH_JSON, &json, &storage, error));
    if (json.item != AFF_ITEM_TEXT)
        return aff_fail(error, AFF_BAD_INPUT, "%s: " AFF_GRAPH_JSON " is not text", snapshot->path);
    return aff_buffer_append(text, json.values, json.rows) ? AFF_OK : aff_out_of_memory(error, "the model");
}

aff_status aff_graph_source_read(const char *path, aff_buffer *text, aff_error *error) {
    if (!aff_is_hdf5_file(path))
        return aff_graph_read_bytes(path, text, error);
    AFF_SCOPED(aff_snapshot_close) aff_snapshot snapshot = {0};
    aff_status status = aff_snapshot_open(&snapshot, path, error);
    if (status == AFF_OK)
        status = aff_graph_source_in_snapshot(&snapshot, text, error);
    return aff_snapshot_as_input(&snapshot, status, error);
}
