add_library(rgraphd_jobs STATIC
    admission.c cache.c crew.c jobs.c params.c plan.c pool.c run.c scheduler.c share.c
    shelf.c summary.c waiters.c)
target_link_libraries(rgraphd_jobs PUBLIC rgraphd_store)
