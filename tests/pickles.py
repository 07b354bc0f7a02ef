"""What a pickle names."""

import io
import pickle


def private_names(pickled):
    """Opens it, and gives those of Orbway's names that it asks for and that aren't public."""
    asked = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            asked.add((module, name))
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickled)).load()
    # A method is pickled as a call of getattr, whose second argument is no name that find_class sees.
    return {
        f"{module}.{name}"
        for module, name in asked
        if module.startswith("orbway.") or (module == "orbway" and "_" in name) or name == "getattr"
    }
