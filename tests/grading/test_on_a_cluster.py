from gpulab.grading.ledger import Ledger


def test_a_worker_that_is_killed_loses_no_grade_and_doubles_none(course, cluster, monkeypatch):
    kept, keep = [], Ledger.keep_verdict

    def keep_then_kill(ledger, key, verdict):
        keep(ledger, key, verdict)
        kept.append(key)
        if len(kept) == 1:
            cluster.kill_one_worker()

    monkeypatch.setattr(Ledger, "keep_verdict", keep_then_kill)
    course.set_course("[[milestone]]\nlabs = { sum-scalar = 10 }")
    for n in range(6):
        start = ("running = 0.0;", f"running = {n % 2} * {n + 1};")
        course.submit(f"t{n}", course.cells("sum-scalar", start))
    assert course.grade("--scheduler", cluster.address) == 0
    assert [row["Score"] for row in course.table()] == ["6", "0"] * 3
    assert len(kept) == len(set(kept)) == 6
