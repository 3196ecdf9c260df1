description: "After Badal and Kam: three heads on a frozen ResNet-50, and an LSTM, over 0.96 s windows. Needs the deep extra."
features: [image: {model: microsoft/resnet-50, image: mfcc}]
members:
  - classifier: {dense: {hidden: 128, dropout: 0.4, batch_size: 64}}
  - classifier: {siamese: {hidden: 32, batch_size: 64}}
  - classifier: {prototypical: {batch_size: 64}}
  - classifier: {lstm: {batch_size: 64}}
    features: [frames: {kind: mfcc, sample_rate: null}]
windows: {length: 0.96, overlap: 0.5}
augment: [time_shift]
