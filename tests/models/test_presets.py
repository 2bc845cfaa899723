from stepglass.config.addresses import clean_url
from stepglass.models.presets import presets


def test_presets_have_clean_addresses_and_say_where_keys_come_from():
    assert {"deepseek", "ollama", "anthropic", "kimi-intl", "glm-intl"} <= {
        preset.name for preset in presets()
    }
    for preset in presets():
        assert clean_url(preset.url) == preset.url
        assert preset.local != bool(preset.key_url)
