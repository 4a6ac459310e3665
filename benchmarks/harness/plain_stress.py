"""Ez-var on a table with the paper's recipe, as one would write it in PyTorch alone.

    python plain_stress.py DATA.npz PREDICTED.npy

It keeps the weights of the epoch with the least validation loss, and predicts every trial.
"""

import sys
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, one_hot
from torch.utils.data import DataLoader, TensorDataset

EPOCHS = 20
LATENT = 64
WIDTH = 128
LAMBDA = 0.01


def mlp(n_in: int, n_out: int) -> nn.Module:
    """Build a block that reads or rebuilds X (appendix A.7)."""
    return nn.Sequential(
        *(nn.Linear(n_in, WIDTH), nn.ReLU(), nn.Dropout(0.2)),
        *(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Dropout(0.2)),
        nn.Linear(WIDTH, n_out),
    )


def head(n_out: int) -> nn.Module:
    """Build a block that reads Z (Table 3)."""
    hidden = 2 * LATENT
    return nn.Sequential(
        nn.Linear(LATENT, hidden), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, n_out)
    )


def main(data: str, out: str) -> None:
    """Train, and write a class for each trial."""
    torch.manual_seed(0)
    arrays = {name: torch.from_numpy(values) for name, values in np.load(data).items()}
    x, y, s, train, validation = (arrays[k] for k in ("x", "y", "s", "train", "validation"))
    x = (x - x[train].mean(0)) / x[train].std(0)
    n_features, n_subjects = x.shape[1], int(s.max()) + 1
    encoder, classifier = mlp(n_features, 2 * LATENT), head(int(y.max()) + 1)
    estimator, decoder = mlp(n_features + LATENT, n_subjects), mlp(LATENT + n_subjects, n_features)
    model, adversary = nn.ModuleList([encoder, classifier, estimator, decoder]), head(n_subjects)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    opponent = torch.optim.Adam(adversary.parameters(), 1e-3)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=2)
    batches = DataLoader(
        TensorDataset(x[train], y[train], s[train]), 32, shuffle=True, drop_last=True
    )

    @torch.no_grad()
    def predict(rows: Tensor) -> Tensor:
        model.eval()
        return classifier(encoder(rows)[:, :LATENT])

    least, best = torch.inf, model.state_dict()
    for _ in range(EPOCHS):
        model.train()
        for inputs, label, subject in batches:
            mean, log_variance = encoder(inputs).chunk(2, dim=1)
            z = mean + (log_variance / 2).exp() * torch.randn_like(mean)
            opponent.zero_grad()
            cross_entropy(adversary(z.detach()), subject).backward()
            opponent.step()
            others = (
                cross_entropy(estimator(torch.cat([inputs, z], dim=1)), subject)
                + mse_loss(decoder(torch.cat([z, one_hot(subject, n_subjects)], dim=1)), inputs)
                + (mean.square() + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
                - cross_entropy(adversary(z), subject)
            )
            optimizer.zero_grad()
            (cross_entropy(classifier(z), label) + LAMBDA * others).backward()
            optimizer.step()
        loss = cross_entropy(predict(x[validation]), y[validation]).item()
        plateau.step(loss)
        if loss < least:
            least, best = loss, deepcopy(model.state_dict())
    model.load_state_dict(best)
    np.save(out, predict(x).argmax(dim=1).numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
