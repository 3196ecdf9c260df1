from .encoders import AudioSetEncoder as AudioSetEncoder
from .encoders import ImageEncoder as ImageEncoder
from .encoders import SpeechEncoder as SpeechEncoder
from .encoders import SpeechFrames as SpeechFrames
from .training import NeuralClassifier as NeuralClassifier
