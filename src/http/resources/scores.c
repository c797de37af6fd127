/* /v1/jobs/{id}/scores. The page and its reasons are computed before streaming starts, because an
 * I/O thread must not compute. */
#include "http/resources/resources.h"

#include "analysis/listing.h"

constexpr int MAX_FAST_SEARCH_ROWS = 10000;

void get_scores(request *req)
{
    score_listing *listing = request_allocate(req, sizeof *listing, (GDestroyNotify)listing_clear);
    const cache_view *view;
    if (!listing_read_options(listing, &req->query, negotiate_format(req)))
        return;
    scores_layout layout = listing->layout;
    if (open_reviewed_rows(req, layout.explained || layout.with_values ? CACHE_MATRIX : CACHE_IDS,
                           &view, &listing->rows) != OPEN_READY)
        return;
    bool is_heavy = layout.explained ||
                    (listing->selection.filter.id && view->result->rows > MAX_FAST_SEARCH_ROWS);
    if (is_heavy && dispatch_defer_to_heavy_queue(req))
        return;

    if (!listing_select(listing, view->result, req->target.id, &req->work, &req->error))
        return;
    if (layout.format != SCORES_JSON)
        set_attachment_filename(req, "scores", scores_format_names[layout.format]);
    reply_stream(req, MHD_HTTP_OK, listing_create_stream(listing));
}
