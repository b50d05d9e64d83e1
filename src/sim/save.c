#include "sim/save.h"

#include "config/config.h"
#include "sim/graph.h"
#include "store/loader.h"

#include <unistd.h>

static const char fingerprint_name[] = "/afflate/plugin_fingerprint";

aff_status aff_sim_check_plugin(const aff_sim *sim, aff_snapshot *checkpoint, aff_error *error) {
    uint64_t stored = 0;
    AFF_TRY(aff_stored_words_read(checkpoint, fingerprint_name, &stored, 1, error));
    if (stored == aff_plugin_fingerprint(sim->plugin))
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "rules.plugin (%s) is not the plug-in that %s was made with; restore that one, or branch "
                    "from a snapshot with run.start",
                    sim->plugin ? sim->settings->plugin : "none", checkpoint->path);
}

static aff_status check_plugin_if_there(aff_ranks *ranks, const aff_settings *settings,
                                        aff_snapshot *snapshot, aff_error *error) {
    if (!settings->plugin || aff_ranks_max(ranks, access(settings->plugin, F_OK) != 0))
        return AFF_OK;
    aff_sim sim = {.settings = settings};
    aff_status status = aff_plugin_load(settings, &sim.plugin, error);
    if (status == AFF_OK)
        status = aff_sim_check_plugin(&sim, snapshot, error);
    aff_plugin_unload(sim.plugin);
    return aff_snapshot_agree(ranks, snapshot, status, error);
}

aff_status aff_sim_check_files(aff_ranks *ranks, const aff_settings *settings, const char *path,
                               aff_error *error) {
    aff_snapshot snapshot;
    aff_fingerprints stored;
    bool is_open = aff_snapshot_open_together(ranks, &snapshot, path, error) == AFF_OK;
    aff_status status = is_open ? aff_fingerprints_check(ranks, settings, &snapshot, &stored, error) : AFF_OK;
    if (is_open && status == AFF_OK)
        status = check_plugin_if_there(ranks, settings, &snapshot, error);
    aff_snapshot_close(&snapshot);
    return snapshot.damaged ? AFF_OK : status;
}

static aff_status write_with_attachments(aff_sim *sim, aff_snapshot_request *request, bool is_checkpoint,
                                         aff_error *error) {
    uint64_t fingerprint = aff_plugin_fingerprint(sim->plugin);
    aff_attachment attachments[AFF_GRAPH_ATTACHMENTS + 1 + AFF_INPUT_ATTACHMENTS + AFF_GLOBAL_ATTACHMENTS +
                               1 + AFF_TRACE_ATTACHMENTS];
    size_t count = aff_sim_graph_attachments(sim->graph, sim->domain, is_checkpoint, attachments);
    if (sim->plugin)
        attachments[count++] = (aff_attachment){fingerprint_name, AFF_ITEM_U64, 1, 0, &fingerprint};
    count += aff_fingerprints_attach(sim->settings, &sim->inputs, &attachments[count]);
    count += aff_globals_attach(sim->globals, &attachments[count]);
    if (is_checkpoint && sim->logs)
        attachments[count++] = aff_logs_attachment(sim->logs);
    for (int i = 0; is_checkpoint && i < AFF_TRACE_ATTACHMENTS && sim->of_trace[i].name; i++)
        attachments[count++] = sim->of_trace[i];
    request->attachments = attachments;
    request->attachment_count = count;
    return aff_snapshot_write(sim->domain, request, error);
}

aff_status aff_sim_write(aff_sim *sim, const char *path, const char *temporary_path, bool is_checkpoint,
                         aff_error *error) {
    const aff_output *output = &sim->settings->output;
    AFF_SCOPED(aff_free_text)
    char *configuration = aff_config_to_text(sim->configured), *beside = aff_format_text("%s.partial", path);
    aff_snapshot_request request = {
        .path = path,
        .temporary_path = temporary_path ? temporary_path : beside,
        .settings = sim->settings,
        .configuration = configuration,
        .counters = &sim->counters,
        /* The API has no selection to keep. */
        .afflates = is_checkpoint || (output->afflates == AFF_STORE_SELECTED && !sim->keep)
                        ? AFF_STORE_ALL
                        : output->afflates,
        .is_selected = sim->keep,
        .selection = sim->keep_context,
        .meshes = output->meshes,
        .compress = output->compress,
    };
    AFF_TRY(aff_all_have_room(sim->ranks, configuration && beside, "a snapshot", error));
    return write_with_attachments(sim, &request, is_checkpoint, error);
}
