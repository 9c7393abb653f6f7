/* Included ahead of the core's files: cuts every dependence on the kind of node that $MUTANT numbers. */
#include <stdlib.h>

#define IS_MUTATED(u, to, from) (node_at(u, from)->kind == atoi(getenv("MUTANT")))
