"""Saying how good a trained model is."""

from .model import Model

SCORE_KEY = "held_out"


def summary(model: Model) -> str:
    """What it was built on, and its score on held-out annotation beside the base's. Empty if neither is known."""
    sentences = []
    if base := model.base:
        share = "all" if base.weight == 1 else f"{base.weight:.0%}"
        sentences.append(f'Built on "{base.model.title}", which gives {share} of the map.')
        if base.familiar:
            sentences.append("On a photograph that is unlike those it learnt from, it gives the base's result.")
    match model.provenance.get(SCORE_KEY):
        case {"f": float(own), "is_estimate": is_estimate, **rest}:
            sentence = f"Held-out F{', as far as strokes can tell,' * bool(is_estimate)} is {own:.2f}"
            if isinstance(other := rest.get("base_f"), float):
                sentence += f', against {other:.2f} for "{rest.get("base")}" alone'
            sentences.append(sentence + ".")
        case _ if base:
            sentences.append("There is too little annotation to hold any out for a score.")
    return " ".join(sentences)
