#include "core/graph/nodes.h"

#include <stdlib.h>

void rg_nodes_update(rg_nodes *nodes)
{
    rg_index *index = nodes->index;
    uint32_t *node_of = nodes->node_of;
    nodes->count = 0;
    for (uint32_t atom = 0; atom < index->count; atom++) {
        node_of[atom] = node_of[node_of[atom]]; /* an earlier atom, so already up to date */
        nodes->atoms[nodes->count] = atom;
        index->nodes[nodes->count] = index->rows[atom];
        nodes->count += node_of[atom] == atom;
    }
    rg_partitions_retain_nodes(&index->partitions, node_of);
}

void rg_nodes_clear(rg_nodes *nodes)
{
    free(nodes->node_of);
    free(nodes->atoms);
}
