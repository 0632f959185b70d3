import torch
import torch.nn.functional as F
from hypothesis import given, settings

from nnspec.testing import assert_close, assert_equal, oracle

from ..test_attention import Seq2Seq, library_lstm, part, translations


def logits_function(model):
    """A function from the inputs to the logits, row by row, so with neither packing nor masks."""
    weights = model.state
    encoder, decoder = (library_lstm(part(weights, name)) for name in ("encoder", "decoder"))

    def row(ids, n, wanted):
        h, last = encoder(weights["source_embedding.weight"][ids[:n]])
        read = [model.kwargs["start"], *wanted[:-1]]
        s, _ = decoder(weights["target_embedding.weight"][read], last)
        if model.kwargs["attention"]:
            s = torch.hstack([F.scaled_dot_product_attention(s, h, h, scale=1.0), s])
        return F.linear(s, **part(weights, "output"))

    return lambda *inputs: torch.stack(list(map(row, *(each.tolist() for each in inputs))))


def clear_decodings(cases, function_of, steps):
    """(model, source, lengths, tokens) for the rows whose every choice leads by 0.01 or more."""

    def decode(case):
        model, source, lengths, _ = case
        logits_of, tokens = function_of(model), source.new_zeros(len(source), steps)
        for t in range(steps):
            logits = logits_of(source, lengths, tokens)
            tokens[:, t] = logits[:, t].argmax(-1)
        best, second = logits.topk(2).values.unbind(-1)
        clear = (best - second >= 0.01).all(1)
        return model, source[clear], lengths[clear], tokens[clear]

    return cases.map(decode).filter(lambda case: len(case[1]))


@Seq2Seq.property
@settings(max_examples=10)
@given(case=translations())
def test_Seq2Seq_any_weights(solution, case):
    """The logits are right for any weights, with or without attention.

    Hint: The encoder and the decoder each have their own embedding and their own LSTM.
    """
    model, *inputs = case
    assert_close(model(*inputs), oracle(lambda: logits_function(model)(*inputs)), scale=100)


@Seq2Seq.property
@settings(max_examples=6)
@given(case=clear_decodings(translations(), logits_function, steps=5))
def test_Seq2Seq_greedy_tokens(solution, case):
    """With given weights, greedy decoding gives exactly the right tokens.

    Hint: Each choice is the decoder's next input, and the decoder's state carries on.
    """
    model, source, lengths, tokens = case
    assert_equal(model.method("greedy")(source, lengths, 5), tokens, what="tokens")
