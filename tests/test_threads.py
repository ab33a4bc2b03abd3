from threading import get_ident

from threadpoolctl import threadpool_info, threadpool_limits

from commonspace.core.threads import side_by_side, threads_for


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_limits_that_overlap_leave_blas_as_they_found_it():
    with threadpool_limits(2):
        before, first, second = blas_threads(), threads_for(1), threads_for(1)
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_jobs_side_by_side_keep_their_order_and_get_one_thread_each():
    with threadpool_limits(2):
        assert side_by_side(abs, range(0, -50, -1)) == list(range(50))
        assert set().union(*side_by_side(blas_threads, range(4))) <= {1}


def test_our_own_limit_leaves_jobs_their_threads_but_a_users_does_not():
    def threads(_=None):
        return set(side_by_side(lambda _: get_ident(), range(4)))

    with threadpool_limits(2), threads_for(1):
        assert get_ident() not in threads()
        assert all(side_by_side(lambda _: threads() == {get_ident()}, range(4)))
    with threadpool_limits(1), threads_for(1):
        assert threads() == {get_ident()}


def test_a_lone_job_keeps_the_threads_of_blas():
    with threadpool_limits(2):
        assert side_by_side(blas_threads, [None]) == [blas_threads()]
