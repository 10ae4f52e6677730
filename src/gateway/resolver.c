/* Resolves names for the gateway with the host's own resolver, which blocks: so on threads that
 * come and go with the work, and that answer the gateway by themselves. */
#include "gateway/caller.h"

#include "base/channel.h"
#include "policy/address.h"

#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/queue.h>

enum { MAX_THREADS = 16, MAX_QUEUED = 1024 };

struct job {
    STAILQ_ENTRY(job) link;
    uint64_t id;
    char *host;
};

/* Outlives the run if a thread is still at work; the last user frees it. */
struct resolver {
    pthread_mutex_t lock;
    STAILQ_HEAD(, job) jobs;
    size_t queued, threads;
    bool released;
    int fd;
};

static void put_address(struct buf *out, const struct addrinfo *info)
{
    struct address address = { .bytes = { [10] = 0xff, [11] = 0xff } };
    const void *any = info->ai_addr;
    if (info->ai_family == AF_INET)
        memcpy(address.bytes + 12, &((const struct sockaddr_in *)any)->sin_addr, 4);
    else
        memcpy(address.bytes, &((const struct sockaddr_in6 *)any)->sin6_addr, 16);
    buf_put(out, &address, sizeof address);
}

static const struct addrinfo *next_of(const struct addrinfo *info, int family)
{
    while (info && info->ai_family != family)
        info = info->ai_next;
    return info;
}

/* The families take turns, so that one which is broken costs a single attempt (RFC 8305, 4). */
static void put_addresses(struct buf *out, const struct addrinfo *list)
{
    const struct addrinfo *next[] = { next_of(list, AF_INET), next_of(list, AF_INET6) };
    size_t turn = list->ai_family == AF_INET6;
    for (size_t count = 0; count < GATEWAY_MAX_ADDRESSES && (next[0] || next[1]); turn = !turn) {
        if (!next[turn])
            continue;
        put_address(out, next[turn]);
        next[turn] = next_of(next[turn]->ai_next, next[turn]->ai_family);
        count++;
    }
}

static bool answer(int fd, uint64_t id, const char *failure, const struct addrinfo *list)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, id);
    buf_put_string(&body, failure);
    if (list)
        put_addresses(&body, list);
    return gateway_send(fd, GATEWAY_REPLY, &body, -1) == 0;
}

static void resolve(int fd, const struct job *job)
{
    struct addrinfo *list = NULL;
    int result =
        getaddrinfo(job->host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &list);
    answer(fd, job->id, result ? gai_strerror(result) : NULL, result ? NULL : list);
    if (!result)
        freeaddrinfo(list);
}

static void unlock(struct resolver *resolver)
{
    bool last = resolver->released && !resolver->threads;
    pthread_mutex_unlock(&resolver->lock);
    if (last) {
        close_fd(&resolver->fd);
        free(resolver);
    }
}

static void *work(void *context)
{
    struct resolver *resolver = context;
    pthread_mutex_lock(&resolver->lock);
    for (struct job *job; (job = STAILQ_FIRST(&resolver->jobs));) {
        STAILQ_REMOVE_HEAD(&resolver->jobs, link);
        resolver->queued--;
        bool wanted = !resolver->released;
        pthread_mutex_unlock(&resolver->lock);
        if (wanted)
            resolve(resolver->fd, job);
        free(job->host);
        free(job);
        pthread_mutex_lock(&resolver->lock);
    }
    resolver->threads--;
    unlock(resolver);
    return NULL;
}

/* Signals stay with the main thread. */
static bool start_thread(struct resolver *resolver)
{
    sigset_t all;
    sigset_t saved;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    bool started = pthread_create(&thread, NULL, work, resolver) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

void resolver_ask(struct resolver **slot, int fd, uint64_t id, const char *host)
{
    struct resolver *resolver = *slot;
    if (!resolver) {
        *slot = resolver = xmalloc(sizeof *resolver);
        *resolver = (struct resolver){ .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .fd = fcntl(fd, F_DUPFD_CLOEXEC, 3) };
        STAILQ_INIT(&resolver->jobs);
    }
    pthread_mutex_lock(&resolver->lock);
    if (resolver->threads < MAX_THREADS && resolver->fd >= 0)
        resolver->threads += start_thread(resolver);
    bool taken = resolver->threads && resolver->queued < MAX_QUEUED;
    if (taken) {
        struct job *job = xmalloc(sizeof *job);
        *job = (struct job){ .id = id, .host = xstrdup(host) };
        STAILQ_INSERT_TAIL(&resolver->jobs, job, link);
        resolver->queued++;
    }
    unlock(resolver);
    if (!taken)
        answer(fd, id, "too many names are being resolved", NULL);
}

void resolver_release(struct resolver *resolver)
{
    if (!resolver)
        return;
    pthread_mutex_lock(&resolver->lock);
    resolver->released = true;
    unlock(resolver);
}
