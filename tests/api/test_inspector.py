"""Runs the tests in tests/web, which drive the page in headless Chromium."""

import pytest

from javascript import CHROMIUM, run_script

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium, and ISOFORGE_CHROMIUM is not set")


def test_the_inspector_in_a_browser(start_daemon):
    run_script("inspector_test.js", start_daemon(token="a/token=for(the)page"))


def test_dropped_files_and_folders_give_the_assets_that_the_command_line_does(start_daemon):
    run_script("side_files_test.js", start_daemon())


def test_exports_url_and_screen_agree_after_random_actions(start_daemon):
    run_script("random_test.js", start_daemon())


def test_a_browser_and_two_other_viewers_dig_in_one_world(start_daemon):
    run_script("worlds_test.js", start_daemon(token="a-token-for-the-page"))


def test_films_play_and_camera_paths_are_recorded(daemon):
    run_script("films_test.js", daemon)
