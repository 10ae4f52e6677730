/* Plans how a cell's /etc differs from the host's. */
#include "cell/etc.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/image.h"
#include "cell/trail.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>

enum { NOBODY = 65534, COPY_MAX = 256 * 1024 };

static printf_like(3, 4) void add_text(struct cell_plan *plan, const char *path, const char *format,
                                       ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    cell_plan_file(plan, path, text, strlen(text), 0);
}

/* The host may know its users from a directory service, which the cell cannot reach. */
static void add_identity(struct cell_plan *plan, const struct places *places, const char *shell)
{
    uid_t uid = getuid();
    gid_t gid = getgid();
    const struct passwd *user = getpwuid(uid);
    const char *home = cell_plan_getenv(plan, "HOME");
    add_text(plan, "/etc/passwd", "%s:x:%u:%u:%s:%s:%s\n%snobody:x:%d:%d::/:/bin/false\n",
             user ? user->pw_name : "user", uid, gid, user ? user->pw_gecos : "",
             home ? home : places->home,
             shell  ? shell
             : user ? user->pw_shell
                    : "/bin/sh",
             uid ? "root:x:0:0:root:/root:/bin/sh\n" : "", NOBODY, NOBODY);
    const struct group *group = getgrgid(gid);
    add_text(plan, "/etc/group", "%s:x:%u:\n%snogroup:x:%d:\n", group ? group->gr_name : "user",
             gid, gid ? "root:x:0:\n" : "", NOBODY);
}

static void add_resolver(struct cell_plan *plan)
{
    char name[HOST_NAME_MAX + 1] = "";
    if (gethostname(name, sizeof name - 1) < 0)
        name[0] = '\0';
    add_text(plan, "/etc/hosts", "127.0.0.1 localhost %s\n::1 localhost ip6-localhost\n", name);
    add_text(plan, "/etc/resolv.conf", "nameserver 127.64.0.1\n"); /* NETWIRE_GATEWAY_ADDRESS */
    add_text(plan, "/etc/nsswitch.conf",
             "passwd: files\ngroup: files\nhosts: files dns\n"
             "services: files\nprotocols: files\n");
}

static void add_copy(struct cell_plan *plan, const char *path)
{
    cleanup_buf struct buf content = BUF_INIT(COPY_MAX);
    if (fs_read_trusted(path, &content) == 0)
        cell_plan_file(plan, path, content.data, content.length, 0);
}

/* In the cell root's files belong to nobody, and ssh refuses to include such a file. */
static void adopt_ssh_settings(struct cell_plan *plan)
{
    static const char folder[] = "/etc/ssh/ssh_config.d";
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_free char *path = path_join(folder, entry->d_name);
        add_copy(plan, path);
    }
    add_copy(plan, "/etc/crypto-policies/back-ends/openssh.config");
}

static void add_managed_file(struct cell_plan *plan, const char *path)
{
    struct stat status;
    if ((cell_plan_covering(plan, path)->kind == CELL_IMAGE || trail_is_shown(plan, path)) &&
        stat(path, &status) == 0 && (status.st_mode & S_IROTH))
        add_copy(plan, path);
}

void etc_add_managed_files(struct cell_plan *plan)
{
    static const char hooks[] = "/etc/github-copilot/policy.d";
    add_managed_file(plan, "/etc/claude-code/managed-mcp.json");
    add_managed_file(plan, "/etc/codex/requirements.toml");
    /* Copilot takes these only from root; its preset sees to an ordinary user. */
    if (geteuid() != 0)
        return;
    add_managed_file(plan, "/etc/github-copilot/managed-settings.json");
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, hooks);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_free char *path = path_join(hooks, entry->d_name);
        add_managed_file(plan, path);
    }
}

void etc_add_files(struct cell_plan *plan, const struct places *places, const struct image *image)
{
    add_identity(plan, places, image ? cell_plan_getenv(plan, "SHELL") : NULL);
    add_resolver(plan);
    if (!image && getuid() != 0)
        adopt_ssh_settings(plan);
    /* Chromium's own sandbox needs namespaces, and without them it refuses to start. */
    if (image ? image_has(image, "/etc/chromium.d") : access("/etc/chromium.d", F_OK) == 0)
        add_text(plan, "/etc/chromium.d/riegel",
                 "CHROMIUM_FLAGS=\"$CHROMIUM_FLAGS --no-sandbox\"\n");
    /* A login shell resets PATH, and the private home has no profile that would restore it. */
    const char *search = cell_plan_getenv(plan, "PATH");
    cleanup_free char *quoted = text_shell_word(search ? search : "");
    add_text(plan, "/etc/profile.d/zz-riegel.sh", "export PATH=%s\n", quoted);
}
