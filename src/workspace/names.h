/* Decides what a name in the workspace is: ordinary, or protected and by which rule.
 *
 * Paths are clean, and absolute or relative to the workspace. Nothing here does I/O: what must be
 * known of the disk comes in through names_add and names_set_probe (see workspace/survey.h). */
#pragma once

#include "git/gate.h"
#include "policy/policy.h"

/* Later is stricter. */
enum name_class { NAME_ORDINARY, NAME_GATED, NAME_HELD, NAME_REFUSED, NAME_HIDDEN };

enum name_kind { NAME_FILE, NAME_FOLDER, NAME_SYMLINK };

/* For a folder, `class` is that of the files in it; only a refused or hidden one cannot be made. */
struct name_verdict {
    enum name_class class;
    const char *rule; /* such as "held .claude"; NULL if ordinary. Lives as long as the names */
    const struct policy_rule *origin; /* NULL for a built-in rule */
    enum git_file git_file;           /* NAME_GATED: which gate judges it */
    bool quiet;                       /* an agent's local setting, of which nobody is reminded */
    bool guarded;                     /* a folder that is protected or leads to protected names */
    bool in_git;                      /* is a .git folder or lies in one */
    bool in_dependencies;             /* likewise for a folder such as node_modules */
    bool surveyed;                    /* the rule came from names_add */
    unsigned depth; /* the last `depth` names of the path lie below the project that it sets up */
};

#define NAME_RULE_DOTENV "hidden dotenv"

struct names;

#define cleanup_names cleanup(names_free_pointer)

/* Borrows the policy. `git_common_dir` is that of struct places, or NULL. */
returns_memory struct names *names_new(const struct policy *policy, const char *git_common_dir);
void names_free(struct names *names);
void names_free_pointer(struct names **names);

/* Outside the workspace and its git folder, only files.hide and added rules count. */
struct name_verdict names_classify(const struct names *names, const char *path,
                                   enum name_kind kind);
const char *names_class_name(enum name_class class);

/* Whether anything is at this absolute path. With it, a git folder is known by what it holds,
 * whatever it is called. */
typedef bool name_probe(void *context, const char *path);
void names_set_probe(struct names *names, name_probe *probe, void *context);
/* For an absolute path. `extra`, unless NULL, is a name that is taken to be in the folder. */
bool names_is_git_folder(const struct names *names, const char *folder, const char *extra);
/* Whether a new entry of this name can turn its folder into a git folder. */
bool names_marks_git_folder(const char *name);

/* Gives an absolute path, and all below it, at least this class. A gated one is a git config. */
void names_add(struct names *names, const char *path, enum name_class class, const char *rule);
void names_remove(struct names *names, const char *path);
/* Notes that a rule was added because of what is at this absolute path. */
void names_add_source(struct names *names, const char *path);
/* Whether such a source, or a path with an added rule that is not hidden, lies in the folder. */
bool names_pinned_below(const struct names *names, const char *folder);
/* Carry what was added to another process. */
void names_pack(const struct names *names, struct buf *out);
must_check bool names_unpack(struct names *names, struct cursor *in);

/* Whether the built-in rule would hide a file at this path, unless git tracks it. */
enum { NAME_DOTENV_DEPTH = 3 };
bool names_is_dotenv(const struct policy *policy, const char *path);
