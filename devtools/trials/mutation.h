/* Included ahead of the core's files: cuts every dependence on the kind of node that $MUTANT numbers. */
int atoi(const char *text); /* a header here would come ahead of the feature macros */
char *getenv(const char *name);

#define IS_MUTATED(u, to, from) (node_at(u, from)->kind == atoi(getenv("MUTANT")))
