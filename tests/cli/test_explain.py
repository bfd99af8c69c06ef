import json

DIALOG = "Bash command\n  rm -rf build\nDo you want to proceed?\n❯ 1. Yes\n  2. No\n"


def test_classify_explains_what_the_rules_read(cli, tmp_path):
    (screen := tmp_path / "screen.txt").write_text(DIALOG, encoding="utf-8")
    words = ("classify", screen, "--provider", "offline", "--explain")
    assert cli(*words).out.endswith("waiting, and are sure:\n  - a menu with a cursor\n")
    dead = json.loads(cli(*words, "--exit-status", 2, "--json").out)
    assert (dead["verdict"]["activity"], dead["rules"]["evidence"]) == (
        "error",
        ["the exit status, 2"],
    )


def test_eval_carries_a_recordings_evidence_and_scores_the_sure_readings(cli, tmp_path):
    ticks = [
        {"pane": "a", "reads": "password", "label": "waiting"},
        {"pane": "b", "exit_status": 1, "label": "error"},
        {"pane": "c", "title": "⠋ Fix it", "label": "idle"},
        {"pane": "d", "label": "running"},
    ]
    lines = [json.dumps({"t": 0, "text": "Some text", **tick}) for tick in ticks]
    (path := tmp_path / "ticks.jsonl").write_text("\n".join(lines))
    ran = cli("eval", path, "--provider", "offline", "--no-agreement", "--json")
    score = json.loads(ran.out)["candidates"][0]
    assert (score["accuracy"], score["sure_share"], score["sure_accuracy"]) == (0.75, 0.75, 2 / 3)
