/* The programs that git inside a cell signs with. They speak as gpg and ssh-keygen do, and have
 * the supervisor sign. Checking a signature, and signing with a key that the cell has itself, is
 * left to the real programs. */
#include "base/door.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"

#include <stdio.h>

static int become(const char *program, const struct args *args, struct error *err)
{
    cleanup_strv struct strv argv = { 0 };
    strv_add(&argv, program);
    for (size_t i = 0; i < args->rest.count; i++)
        strv_add(&argv, args->rest.items[i]);
    execvp(program, argv.items);
    return error_set(err, errno, "cannot run '%s'", program);
}

static int sign(const char *format, int payload_fd, int signature_fd, struct error *err)
{
    cleanup_buf struct buf request = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&request, format);
    if (fs_read_fd(payload_fd, &request) < 0) {
        error_set(err, errno, "cannot read what is to be signed");
        return error_hint(err, "a signed commit or tag may be %d KiB long",
                          CHANNEL_MAX_BODY / 1024);
    }
    struct message reply;
    cleanup_fd int fd = door_call(DOOR_SIGN, &request, &reply, err);
    if (fd < 0)
        return -1;
    if (fs_write_fd(signature_fd, reply.body.at, reply.body.left) < 0)
        return error_set(err, errno, "cannot write the signature");
    return 0;
}

static bool has_own_gpg_keys(void)
{
    const char *home = getenv("HOME");
    const char *chosen = getenv("GNUPGHOME");
    cleanup_free char *folder = xasprintf("%s/%sprivate-keys-v1.d",
                                          chosen ? chosen
                                          : home ? home
                                                 : "",
                                          chosen ? "" : ".gnupg/");
    cleanup_dir DIR *dir = opendir(folder);
    return dir && fs_next_entry(dir);
}

/* git runs: gpg --status-fd=2 -bsau KEY */
static int run_gpg(const struct args *args, struct error *err)
{
    if (!strv_contains(&args->rest, "-bsau") || has_own_gpg_keys())
        return become("gpg", args, err);
    if (sign("openpgp", STDIN_FILENO, STDOUT_FILENO, err) == 0) {
        fputs("\n[GNUPG:] SIG_CREATED \n", stderr);
        return 0;
    }
    /* Before version 2.42, git keeps what gpg says to itself. */
    cleanup_free char *gits = xasprintf("/proc/%d/fd/%d", getppid(), STDERR_FILENO);
    cleanup_fd int fd = open(gits, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0)
        dup2(fd, STDERR_FILENO);
    return -1;
}

/* The path names a private key, or the public half beside one. */
static bool is_own_ssh_key(const char *path)
{
    cleanup_free char *private = xstrndup(path, strlen(path) - (ends_with(path, ".pub") ? 4 : 0));
    cleanup_buf struct buf key = BUF_INIT(64 * 1024);
    return fs_read_trusted(private, &key) == 0 && starts_with(buf_text(&key), "-----BEGIN");
}

/* git runs: ssh-keygen -Y sign -n git -f KEY [-U] FILE, and then reads FILE.sig. */
static int run_ssh_keygen(const struct args *args, struct error *err)
{
    const struct strv *words = &args->rest;
    if (words->count < 7 || !streq(words->items[1], "sign") || is_own_ssh_key(words->items[5]))
        return become("ssh-keygen", args, err);
    const char *file = words->items[words->count - 1];
    cleanup_free char *result = xasprintf("%s.sig", file);
    cleanup_fd int payload_fd = open(file, O_RDONLY | O_CLOEXEC);
    cleanup_fd int signature_fd = open(result, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (payload_fd < 0 || signature_fd < 0)
        return error_set(err, errno, "cannot sign '%s'", file);
    return sign("ssh", payload_fd, signature_fd, err);
}

const struct command stand_in_gpg = { .name = "riegel-gpg", .run = run_gpg };
const struct command stand_in_ssh_keygen = { .name = "riegel-ssh-keygen", .run = run_ssh_keygen };
