from pathlib import Path

import pytest

from vsmemory import InvalidInputError, Settings, SettingsError, VectorStoreRetrieverMemory


def test_the_defaults_are_the_documented_ones():
    settings = Settings()
    assert (settings.top_k, settings.similarity_threshold, settings.alpha) == (5, 0.7, 0.3)
    assert (settings.max_search_results, settings.retention_days, settings.max_messages_per_user) == (50, None, None)


def test_arguments_win_over_variables_and_an_empty_variable_is_unset(monkeypatch):
    variables = {"TOP_K": "9", "ALPHA": "0.5", "DATABASE_URL": "", "SYNONYMS": '[["k8s", "kubernetes"]]'}
    for name, value in variables.items():
        monkeypatch.setenv(f"VSMEMORY_{name}", value)
    settings = VectorStoreRetrieverMemory(top_k=2).settings
    assert (settings.top_k, settings.alpha, settings.database_url) == (2, 0.5, None)
    assert settings.synonyms == [["k8s", "kubernetes"]]


@pytest.mark.parametrize(
    "wrong",
    [{"topk": 3}, {"top_k": 0}, {"similarity_threshold": 1.1}, {"time_zone": "Mars/Base"}, {"schema_name": "a;b"}],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        VectorStoreRetrieverMemory(**wrong)


def test_a_list_variable_that_is_not_json_says_how_to_write_it(monkeypatch):
    monkeypatch.setenv("VSMEMORY_SYNONYMS", "k8s,kubernetes")
    with pytest.raises(SettingsError, match=r"synonyms.*JSON"):
        Settings()


def test_without_the_embedded_server_a_url_is_required():
    with pytest.raises(SettingsError, match="VSMEMORY_DATABASE_URL"):
        Settings(embedded=False)


@pytest.mark.parametrize("scheme", ["postgresql", "postgresql+psycopg", "postgresql+asyncpg"])
def test_sqlalchemy_urls_work_as_libpq_ones(scheme):
    url = Settings(database_url=f"{scheme}://ann:a+b@db/chat").database_url
    assert url.get_secret_value() == "postgresql://ann:a+b@db/chat"


def test_the_password_shows_neither_in_the_settings_nor_in_their_errors():
    url = "postgresql://ann:hunter2@db/chat"
    with pytest.raises(SettingsError) as failure:
        Settings(database_url=url, databse_url=url)
    assert "hunter2" not in f"{Settings(database_url=url)!r} {failure.value}"


def test_the_data_folder_is_resolved_once_and_not_made_by_construction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    memory = VectorStoreRetrieverMemory()
    monkeypatch.chdir(Path(tmp_path.anchor))
    assert memory.settings.data_dir == tmp_path / ".vsmemory"
    assert list(tmp_path.iterdir()) == []


def test_a_models_name_in_place_of_embeddings_points_to_the_setting():
    with pytest.raises(InvalidInputError, match="embedding_model"):
        VectorStoreRetrieverMemory(embeddings="intfloat/e5-small-v2")
