import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import voicepath as vp
from voicepath.models import make_classifier
from voicepath.models.estimators.catalog import NEURAL_HEADS

pytestmark = pytest.mark.extra


def sequences(n, seed):
    """Noise of uneven length. In class "ill", a stretch of one channel is raised."""
    random, y = np.random.default_rng(seed), np.array(["healthy", "ill"])[np.arange(n) % 2]
    frames = [random.standard_normal((random.integers(15, 40), 6)).astype(np.float32) for _ in y]
    for sequence in frames[1::2]:
        sequence[random.integers(len(sequence) - 10) :][:10, 0] += 3
    return pd.DataFrame({"frames_x": frames}, pd.Index(np.arange(n) // 4, name="speaker")), y


@pytest.mark.parametrize("head", NEURAL_HEADS)
def test_each_head_learns_a_planted_pattern_whatever_the_padding(head):
    model, (X, y) = make_classifier(head, epochs=25).fit(*sequences(160, 0)), sequences(60, 1)
    assert model.score(X, y) >= 0.9
    alone = np.vstack([model.predict_proba(X[row : row + 1]) for row in range(8)])
    np.testing.assert_allclose(alone, model.predict_proba(X)[:8], atol=1e-5)


def test_training_is_seeded_stops_early_by_speaker_and_can_be_plotted():
    random = np.random.default_rng(0)
    speaker = np.repeat(np.arange(60), 4)
    X = pd.DataFrame(random.standard_normal((60, 40))[speaker], pd.Index(speaker, name="speaker"))
    first, second = (make_classifier("dense", epochs=100).fit(X, speaker % 2) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert min(first.history_["validation"]) > 0.55  # a twin in the held-back rows would drive this toward 0
    assert len(vp.reporting.plot_learning_curve(first).lines[0].get_xdata()) < 30
    assert make_classifier("dense", epochs=2).fit(X.to_numpy(), speaker % 2).history_["validation"] == []


@pytest.mark.parametrize("architecture", ["Hubert", "WavLM", "AST"])
def test_other_architectures_run_from_a_folder_with_tiny_random_weights(architecture, tmp_path, voice, silence):
    import transformers

    small = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
    if architecture == "AST":
        config, front_end = (
            transformers.ASTConfig(**small, max_length=64),
            transformers.ASTFeatureExtractor(max_length=64),
        )
    else:
        config = getattr(transformers, f"{architecture}Config")(**small, conv_dim=[8] * 7)
        front_end = transformers.Wav2Vec2FeatureExtractor()
    front_end.save_pretrained(tmp_path)
    family = (vp.deep.AudioSetEncoder if architecture == "AST" else vp.deep.SpeechEncoder)(str(tmp_path))
    tables = []
    for _ in range(2):
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
        tables.append(family.extract([voice, silence]).table)
    assert tables[0].shape == (2, 16 if architecture == "AST" else 32)
    assert tables[0].notna().all(axis=1).tolist() == [True, False]
    assert not tables[0].equals(tables[1])  # new weights in the same folder are not hidden by the cache


@pytest.mark.parametrize("layer", [0, 2, 4])
def test_whisper_without_padding_is_its_encoder_on_the_clips_own_frames(layer, voice):
    import torch
    import transformers

    name = "openai/whisper-tiny"
    encoder = transformers.AutoModel.from_pretrained(name).eval().encoder
    encoder.config.max_source_positions = 50  # one second
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:50])
    front_end = transformers.AutoFeatureExtractor.from_pretrained(name)
    inputs = front_end(voice.samples - voice.samples.mean(), sampling_rate=16000, max_length=16000, return_tensors="pt")
    expected = encoder(inputs["input_features"].float(), output_hidden_states=True).hidden_states[layer][0]
    found = vp.deep.SpeechFrames(name, layer=layer).transform([voice]).iloc[0, 0]
    np.testing.assert_allclose(found, expected.detach().numpy(), atol=1e-3)


@pytest.mark.parametrize("name", ["facebook/wav2vec2-base-960h", "openai/whisper-tiny"])
def test_a_speech_layer_is_that_of_the_whole_network(name, voice):
    import transformers

    network = transformers.AutoModel.from_pretrained(name).eval()
    inputs = transformers.AutoFeatureExtractor.from_pretrained(name)(
        voice.samples - voice.samples.mean(), sampling_rate=16000, return_tensors="pt"
    )
    encoder = network.encoder if "whisper" in name else network
    expected = (
        encoder(inputs[network.main_input_name].float(), output_hidden_states=True)
        .hidden_states[2][0, :50]
        .detach()
        .numpy()
    )
    np.testing.assert_allclose(vp.deep.SpeechFrames(name, pad=True).transform([voice]).iloc[0, 0], expected, atol=1e-3)
    np.testing.assert_allclose(
        vp.deep.SpeechEncoder(name, pad=True).transform([voice]).filter(like="mean").iloc[0],
        expected.mean(axis=0),
        atol=1e-3,
    )


@pytest.mark.parametrize("recipe", ["best", "kumari", "badal-kam", "ribas"])
@pytest.mark.filterwarnings("ignore:.*keeps feature rows")
def test_each_deep_recipe_learns_with_real_weights_and_can_be_saved(recipe, cohort, tmp_path):
    model = vp.train(recipe, cohort[:28])
    assert (
        vp.evaluation.delong(
            cohort["label"][28:] != "healthy", model.predict_proba(cohort[28:])[:, 1], np.zeros(12)
        ).difference
        > 0.15
    )
    vp.save_model(model, tmp_path / "model.skops")
    np.testing.assert_allclose(
        vp.load_model(tmp_path / "model.skops").predict_proba(cohort[28:]), model.predict_proba(cohort[28:]), atol=1e-5
    )


def test_a_head_passes_scikit_learns_checks():
    check_estimator(make_classifier("dense", epochs=30, learning_rate=0.01))
