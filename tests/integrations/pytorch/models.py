"""The models of the benchmarks, at batch 1 with random weights."""

import torch

NEW_TOKENS = 8


def build(name, device):
    """A model and its input. They need timm and transformers."""
    with torch.device(device):
        if name == "resnet18":
            import timm

            return timm.create_model("resnet18").eval(), torch.randn(1, 3, 224, 224)
        import transformers

        tokens = torch.randint(3, 500, (1, 128))
        if name == "bert":
            return transformers.BertModel(transformers.BertConfig()).eval(), tokens
        width, depth, words = (2048, 16, 128256) if name == "llama" else (64, 4, 500)
        config = transformers.LlamaConfig(
            hidden_size=width,
            intermediate_size=4 * width,
            num_hidden_layers=depth,
            num_attention_heads=32 if name == "llama" else 8,
            num_key_value_heads=8,
            vocab_size=words,
            tie_word_embeddings=True,
            pad_token_id=0,
        )
        model = transformers.LlamaForCausalLM(config).eval()
        return model.bfloat16() if name == "llama" else model, tokens


def runner(model, given, **options):
    """One inference, with the wait for it."""

    def run():
        if hasattr(model, "lm_head"):
            model.generate(given, max_new_tokens=NEW_TOKENS, min_new_tokens=NEW_TOKENS, **options)
        else:
            model(given)
        if given.is_cuda:
            torch.cuda.synchronize()

    return run
